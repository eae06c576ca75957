// Time is cut into columns of a fixed number of buckets, at each power of two. A tile is one lane
// within one column. Since columns do not move with the view, tiles can be kept and used again.
import { floorDivide } from '../ticks';
import type { Interval } from '../viewport';

export const COLUMN_BUCKETS = 512;
const MAX_LANES = 2 ** 14;
/** Two columns of this level hold all times. */
const MAX_LEVEL = 52;

export interface Column extends Interval {
  key: string;
  /** A bucket lasts 2^level ns. */
  level: number;
}

/** Consecutive lanes of a track. */
export interface Lanes {
  trackId: number;
  first: number;
  count: number;
  /** How many the track has. */
  total: number;
}

export const laneKey = (trackId: number, lane: number) => trackId * MAX_LANES + lane;

/** The coarsest level whose buckets are no wider than a pixel. */
export const levelFor = (nsPerPixel: number) => Math.max(0, Math.floor(Math.log2(nsPerPixel)));

export function intersection(a: Interval, b: Interval): Interval | undefined {
  const [from, to] = [a.from > b.from ? a.from : b.from, a.to < b.to ? a.to : b.to];
  return from < to ? { from, to } : undefined;
}

export function columnsOver(interval: Interval | undefined, wantedLevel: number): Column[] {
  if (!interval) return [];
  const level = Math.min(wantedLevel, MAX_LEVEL);
  const length = BigInt(COLUMN_BUCKETS) << BigInt(level);
  const columns = [];
  for (let index = floorDivide(interval.from, length); index * length < interval.to; index++) {
    columns.push({
      key: `${level}/${index}`,
      level,
      from: index * length,
      to: (index + 1n) * length,
    });
  }
  return columns;
}
