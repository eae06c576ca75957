import { Query, type Slice } from '@proto/query';
import { call } from '../api/client';
import { intervalOf } from '../timeline/viewport';
import { view } from './navigation';
import { inTurn, reveal } from './selection';
import type { Session } from './session';
import { type SliceKey, sliceText } from './view';

/** More slices than this do not start in one nanosecond, in practice. */
const MAX_TIES = 10_000;

/** Selects the hit after the selected slice, or else the first on screen. It wraps at the ends. */
export const stepThroughHits = (session: Session, backward: boolean) =>
  inTurn(async () => {
    const filter = { capture: session.id, nameContains: view.search.value };
    if (!filter.nameContains) return;
    const first = async (after?: SliceKey, range = {}) =>
      (
        await call(Query.method.listSlices, {
          filter: { ...filter, range },
          after,
          backward,
          limit: 1,
        })
      ).slices[0];
    const { from, to } = intervalOf(session.viewport.value);
    const onward = view.slice.value ? {} : backward ? { toNs: to } : { fromNs: from };
    const hit = (await first(view.slice.value, onward)) ?? (await first());
    if (hit) reveal(session, hit);
  });

export async function countHits(
  session: Session,
  nameContains: string,
  stop: AbortSignal,
  toNs?: bigint,
) {
  const filter = { capture: session.id, nameContains, range: { toNs } };
  return (await call(Query.method.totals, { filter, limit: 1 }, stop)).count;
}

/** Counts from 1. Undefined if the slice is no hit. */
export async function numberOfHit(
  session: Session,
  nameContains: string,
  slice: Slice,
  stop: AbortSignal,
) {
  const range = { fromNs: slice.startNs, toNs: slice.startNs + 1n };
  const request = { filter: { capture: session.id, nameContains, range }, limit: MAX_TIES };
  const { slices } = await call(Query.method.listSlices, request, stop);
  const ties = slices.filter(({ startNs }) => startNs === slice.startNs);
  const at = ties.findIndex(({ id }) => sliceText(id) === sliceText(slice.id));
  if (at < 0) return undefined;
  const isFirstInstant = slice.startNs <= session.bounds.peek().from;
  return (
    BigInt(at + 1) +
    (isFirstInstant ? 0n : await countHits(session, nameContains, stop, slice.startNs))
  );
}
