import { RULER_HEIGHT } from '../layout';
import type { Ruler } from '../ticks';
import type { Frame } from './frame';

export function paintGrid(frame: Frame, { ticks }: Ruler, top: number, bottom: number): void {
  for (const { time } of ticks) frame.fill(frame.theme.grid, frame.x(time), top, 1, bottom - top);
}

export function paintRuler(frame: Frame, { base, ticks }: Ruler): void {
  const { context, theme, width } = frame;
  frame.fill(theme.canvas, 0, 0, width + 1, RULER_HEIGHT);
  frame.fill(theme.line, 0, RULER_HEIGHT - 1, width + 1, 1);
  for (const { time, label } of ticks) {
    const x = frame.x(time);
    if (x < 0) continue;
    frame.fill(theme.line, x, 6, 1, RULER_HEIGHT - 6);
    context.fillStyle = theme.muted;
    context.fillText(
      base && !label.startsWith('-') ? `+${label}` : label,
      Math.round(x) + 5,
      RULER_HEIGHT / 2 + 1,
    );
  }
}
