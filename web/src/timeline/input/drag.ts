/** A press that moves less than this is a click. */
const CLICK_SLOP = 4;

export interface Drag {
  move(event: PointerEvent): void;
  /** Not called if the browser takes the pointer away. */
  end?(event: PointerEvent, moved: boolean): void;
  cancel?(): void;
}

/** Follows a pointer from its press to its release, also outside the element. */
export function drag(press: PointerEvent, handlers: Drag): void {
  const element = press.currentTarget as HTMLElement;
  const done = new AbortController();
  const on = (
    type: 'pointermove' | 'pointerup' | 'pointercancel',
    listener: (event: PointerEvent) => void,
  ) => element.addEventListener(type, listener, { signal: done.signal });
  let moved = false;
  element.setPointerCapture(press.pointerId);
  on('pointermove', (event) => {
    moved ||=
      Math.hypot(event.clientX - press.clientX, event.clientY - press.clientY) >= CLICK_SLOP;
    if (moved) handlers.move(event);
  });
  on('pointerup', (event) => {
    done.abort();
    handlers.end?.(event, moved);
  });
  on('pointercancel', () => {
    done.abort();
    handlers.cancel?.();
  });
}
