// The mouse and the trackpad on the timeline's canvas.
import { pan, toggleOpen, zoom } from '../../state/camera';
import { amend, view } from '../../state/navigation';
import { clearSelection, fitSelection, select, selectArea } from '../../state/selection';
import type { Session } from '../../state/session';
import type { Area } from '../../state/view';
import { type Item, RULER_HEIGHT } from '../layout';
import type { Point, Renderer } from '../renderer';
import type { TreeNode } from '../tree';
import { between, clamp, timeAt } from '../viewport';
import { drag } from './drag';

const LINE_PIXELS = 16;
/** A pinch comes as many small steps, and a wheel as few large ones. */
const ZOOM_PER_PIXEL = 0.01;
const MAX_ZOOM_STEP = 0.35;
const MIDDLE_BUTTON = 1;

const tracksUnder = (node: TreeNode): number[] =>
  node.kind === 'track' ? [node.track!.id] : node.children.flatMap(tracksUnder);

/** A closed group stands for its tracks. So does an open one, if nothing else is touched. */
function tracksOf(touched: Item[]): number[] {
  const chosen = touched.filter(({ node, open }) => node.kind === 'track' || !open);
  const ids = (chosen.length ? chosen : touched).flatMap(({ node }) => tracksUnder(node));
  return [...new Set(ids)];
}

export class PointerInput {
  constructor(
    private readonly session: Session,
    private readonly renderer: Renderer,
  ) {}

  move = (event: PointerEvent): void => {
    this.renderer.pointer.value = event.buttons ? undefined : this.pointOf(event);
  };

  leave = (): void => {
    this.renderer.pointer.value = undefined;
  };

  press = (event: PointerEvent): void => {
    if (event.button > MIDDLE_BUTTON) return;
    if (event.shiftKey || event.button === MIDDLE_BUTTON || event.pointerType === 'touch')
      this.startPan(event);
    else this.startSelection(event);
  };

  doubleClick = (): void => {
    if (view.slice.value) fitSelection(this.session);
  };

  /** A plain vertical turn is left to the browser, which scrolls. */
  wheel = (event: WheelEvent): void => {
    const unit = event.deltaMode === WheelEvent.DOM_DELTA_PIXEL ? 1 : LINE_PIXELS;
    const [dx, dy] = [unit * event.deltaX, unit * event.deltaY];
    if (event.ctrlKey || event.metaKey) {
      this.zoomAt(event, Math.exp(clamp(dy * ZOOM_PER_PIXEL, -MAX_ZOOM_STEP, MAX_ZOOM_STEP)));
    } else if (event.shiftKey || Math.abs(dx) > Math.abs(dy)) {
      event.preventDefault();
      pan(this.session, (dx || dy) / this.width);
    }
  };

  /** Safari reports a pinch by events of its own. */
  watchPinch(canvas: HTMLElement): void {
    let last = 1;
    canvas.addEventListener('gesturestart', () => (last = 1));
    canvas.addEventListener('gesturechange', (event) => {
      const pinch = event as MouseEvent & { scale: number };
      this.zoomAt(pinch, last / pinch.scale);
      last = pinch.scale;
    });
  }

  private get width(): number {
    return this.renderer.size.value.width;
  }

  private pointOf(event: MouseEvent): Point {
    const { left, top } = (event.currentTarget as Element).getBoundingClientRect();
    return { x: event.clientX - left, y: event.clientY - top };
  }

  private zoomAt(event: MouseEvent, factor: number): void {
    event.preventDefault();
    zoom(this.session, factor, this.pointOf(event).x / this.width);
  }

  private startPan(press: PointerEvent): void {
    let last = press;
    drag(press, {
      move: (event) => {
        pan(this.session, (last.clientX - event.clientX) / this.width);
        amend({ scroll: Math.max(0, view.scroll.value + last.clientY - event.clientY) });
        last = event;
      },
      end: (event, moved) => moved || this.click(this.pointOf(event)),
    });
  }

  private startSelection(press: PointerEvent): void {
    const { session, renderer } = this;
    const timeOf = ({ x }: Point) => timeAt(session.viewport.value, clamp(x / this.width, 0, 1));
    const depthOf = ({ y }: Point) =>
      y + (y < (renderer.scene?.screen.fixedHeight ?? 0) ? 0 : view.scroll.value);
    const start = this.pointOf(press);
    const [startTime, startDepth] = [timeOf(start), depthOf(start)];
    const areaTo = (end: Point): Area => {
      const [top, bottom] = [
        Math.min(startDepth, depthOf(end)),
        Math.max(startDepth, depthOf(end)),
      ];
      const { pinned, rest } = session.layout.value;
      const touched = [...pinned, ...rest].filter(
        (item) => item.top <= bottom && top < item.top + item.height,
      );
      return {
        ...between(startTime, timeOf(end)),
        trackIds: start.y < RULER_HEIGHT ? [] : tracksOf(touched),
      };
    };
    const cancel = () => (renderer.draft.value = undefined);
    drag(press, {
      move: (event) => (renderer.draft.value = areaTo(this.pointOf(event))),
      end: (event, moved) => {
        const area = areaTo(this.pointOf(event));
        cancel();
        if (!moved) this.click(start);
        else if (area.from < area.to) selectArea(session, area);
      },
      cancel,
    });
  }

  private click({ x, y }: Point): void {
    const hit = this.renderer.scene?.hitAt(x, y);
    if (hit?.slice) {
      select(this.session, {
        trackId: hit.node.track!.id,
        lane: hit.lane,
        hostStartNs: hit.slice.hostStartNs,
      });
    } else if (hit?.loss) {
      amend({ panel: 'losses' });
    } else if (hit && hit.node.kind !== 'track') {
      toggleOpen(hit.node.key);
    } else {
      clearSelection();
    }
  }
}
