import { formatExact } from '../text/format';
import { intervalOf, type Viewport } from './viewport';

const MIN_TICK_PIXELS = 90;

/** The least of 1, 2, 5, 10, 20, ... that is no less than a positive value. */
export function roundUp(value: number): number {
  const decade = 10 ** Math.floor(Math.log10(value));
  return decade * ([1, 2, 5].find((step) => step * decade >= value) ?? 10);
}

export function floorDivide(value: bigint, divisor: bigint): bigint {
  return value / divisor - (value % divisor < 0n ? 1n : 0n);
}

export interface Ruler {
  /** Since the origin. The ticks' labels count from here, which keeps them short at any zoom. */
  base: bigint;
  ticks: { time: bigint; label: string }[];
}

export function rulerOf(viewport: Viewport, origin: bigint, width: number): Ruler {
  const step = BigInt(
    roundUp(Math.max(1, (viewport.spanNs * MIN_TICK_PIXELS) / Math.max(1, width))),
  );
  const { from, to } = intervalOf(viewport);
  const round = 1000n ** BigInt(Math.ceil(Math.log10(Number(step) * 20) / 3));
  const base = from > origin ? floorDivide(from - origin, round) * round : 0n;
  const ticks = [];
  for (let since = floorDivide(from - origin, step) * step; origin + since <= to; since += step) {
    ticks.push({ time: origin + since, label: formatExact(since - base, to - origin - base) });
  }
  return { base, ticks };
}
