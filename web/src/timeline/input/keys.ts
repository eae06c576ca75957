import { pan, showAll, toggleAll, toggleFollow, zoom } from '../../state/camera';
import { amend, view } from '../../state/navigation';
import { stepThroughHits } from '../../state/search';
import * as selection from '../../state/selection';
import type { Session } from '../../state/session';
import { isForPage } from '../../ui/shortcuts';

/** A tap moves as far as holding the key for this long. */
const TAP_SECONDS = 0.07;
const ZOOM_PER_SECOND = 4;
const VIEWS_PER_SECOND = 1.2;

/** By the key's place, so that they are the same four keys on every layout. */
const MOTIONS: Record<string, { zoom: number; pan: number } | undefined> = {
  KeyW: { zoom: -1, pan: 0 },
  KeyS: { zoom: 1, pan: 0 },
  KeyA: { zoom: 0, pan: -1 },
  KeyD: { zoom: 0, pan: 1 },
  ArrowLeft: { zoom: 0, pan: -1 },
  ArrowRight: { zoom: 0, pan: 1 },
};

const COMMANDS: Record<string, ((session: Session) => void) | undefined> = {
  f: selection.fitSelection,
  m: selection.toggleMark,
  M: () => amend({ marks: [] }),
  ',': (session) => selection.stepAlongLane(session, false),
  '.': (session) => selection.stepAlongLane(session, true),
  '[': (session) => selection.followFlow(session, false),
  ']': (session) => selection.followFlow(session, true),
  n: (session) => stepThroughHits(session, false),
  N: (session) => stepThroughHits(session, true),
  t: selection.selectVisible,
  '0': showAll,
  l: toggleFollow,
  c: toggleAll,
  Escape: selection.clearSelection,
};

/** `pointerPosition` gives where the pointer is across the timeline, if it is there. */
export function watchKeys(session: Session, pointerPosition: () => number | undefined): () => void {
  const held = new Set<string>();
  let movedUntilMs = 0;
  let request = 0;

  function focus(): number {
    const slice = session.selected.value?.slice;
    const { start, spanNs } = session.viewport.value;
    const selected = slice ? Number(slice.startNs + slice.durNs / 2n - start) / spanNs : -1;
    return pointerPosition() ?? (selected >= 0 && selected <= 1 ? selected : 0.5);
  }

  function move(code: string, seconds: number): void {
    const motion = MOTIONS[code]!;
    if (motion.zoom) zoom(session, Math.exp(motion.zoom * ZOOM_PER_SECOND * seconds), focus());
    else pan(session, motion.pan * VIEWS_PER_SECOND * seconds);
  }

  function animate(nowMs: number): void {
    // After a stall the view goes on from where it was, and does not leap.
    const seconds = Math.min(0.05, (nowMs - movedUntilMs) / 1000);
    movedUntilMs = Math.max(movedUntilMs, nowMs);
    if (seconds > 0) for (const code of held) move(code, seconds);
    request = held.size ? requestAnimationFrame(animate) : 0;
  }

  function press(event: KeyboardEvent): void {
    if (!isForPage(event)) return;
    const target = event.target as Element;
    const onTimeline = target === document.body || target.closest('.timeline') !== null;
    if (event.key.startsWith('Arrow') && !onTimeline) return;
    if (MOTIONS[event.code]) {
      event.preventDefault();
      if (held.has(event.code)) return;
      held.add(event.code);
      move(event.code, TAP_SECONDS);
      movedUntilMs = performance.now() + 1000 * TAP_SECONDS;
      request ||= requestAnimationFrame(animate);
    } else if (view.slice.value && (event.key === 'ArrowUp' || event.key === 'ArrowDown')) {
      event.preventDefault();
      selection.stepAcrossLanes(session, event.key === 'ArrowDown');
    } else {
      // Caps Lock changes no key's meaning.
      const key =
        event.key.length > 1
          ? event.key
          : event.shiftKey
            ? event.key.toUpperCase()
            : event.key.toLowerCase();
      COMMANDS[key]?.(session);
    }
  }

  const stop = new AbortController();
  const { signal } = stop;
  addEventListener('keydown', press, { signal });
  addEventListener(
    'keyup',
    (event) => (event.key === 'Meta' ? held.clear() : held.delete(event.code)),
    { signal },
  );
  addEventListener('blur', () => held.clear(), { signal });
  return () => {
    stop.abort();
    cancelAnimationFrame(request);
  };
}
