// Ways to move the view.
import { holdsSlices, opensByDefault, passesFilter } from '../timeline/layout';
import { lineageOf } from '../timeline/tree';
import { confined, panned, showing, type Viewport, zoomed } from '../timeline/viewport';
import { amend, glide, go, view } from './navigation';
import { MARGIN, type Session } from './session';
import type { View } from './view';

export const fixedAt = (viewport: Viewport) => ({
  placement: { kind: 'fixed', viewport } as const,
});

export function glideTo(session: Session, viewport: Viewport): void {
  glide(fixedAt(confined(viewport, session.bounds.value)));
}

export const pan = (session: Session, share: number) =>
  glideTo(session, panned(session.viewport.value, share));

export const zoom = (session: Session, factor: number, position: number) =>
  glideTo(session, zoomed(session.viewport.value, factor, position, session.bounds.value));

export function showAll(session: Session): void {
  go(
    session.recording.value
      ? fixedAt(showing(session.bounds.value, MARGIN))
      : { placement: { kind: 'auto' } },
  );
}

export function toggleFollow(session: Session): void {
  if (!session.recording.value) return;
  const viewport = session.viewport.value;
  go(
    session.followedNs.value
      ? fixedAt(viewport)
      : { placement: { kind: 'follow', spanNs: viewport.spanNs } },
  );
}

const flipped = <T>(all: T[], one: T) =>
  all.includes(one) ? all.filter((other) => other !== one) : [...all, one];

export const toggleOpen = (key: string) => amend({ toggled: flipped(view.toggled.value, key) });
export const togglePin = (trackId: number) => amend({ pins: flipped(view.pins.value, trackId) });
export const toggleAll = () => amend({ collapsed: !view.collapsed.value, toggled: [], scroll: 0 });

/** Opens whatever hides a lane. */
export function uncovering(session: Session, trackId: number, lane: number): Partial<View> {
  const node = session.tree.value.byTrack.get(trackId);
  if (!node) return {};
  const pinned = view.pins.value.includes(trackId);
  let toggled = view.toggled.value;
  for (const holder of lineageOf(node)) {
    const hides = holder === node ? lane > 0 && holdsSlices(node) : !pinned;
    const open = opensByDefault(holder, view.collapsed.value) !== toggled.includes(holder.key);
    if (hides && !open) toggled = flipped(toggled, holder.key);
  }
  return {
    toggled,
    filter: pinned || passesFilter(node, view.filter.value) ? view.filter.value : '',
  };
}
