import { signal } from '@preact/signals';

/** Changes when the page is zoomed or moves to another screen. */
export const density = signal(devicePixelRatio);

function watchDensity(): void {
  density.value = devicePixelRatio;
  matchMedia(`(resolution: ${devicePixelRatio}dppx)`).addEventListener('change', watchDensity, {
    once: true,
  });
}
watchDensity();

export interface Size {
  width: number;
  height: number;
}

/** Reports an element's size now and when it changes, until the result is called. */
export function watchSize(element: Element, report: (size: Size) => void): () => void {
  const measure = () => report({ width: element.clientWidth, height: element.clientHeight });
  const observer = new ResizeObserver(measure);
  observer.observe(element);
  measure();
  return () => observer.disconnect();
}
