// What is selected or marked, drawn over the tracks.
import {
  RelatedSlice_Relation as Relation,
  type Slice,
  type SliceDetailsResponse,
} from '@proto/query';
import type { Area } from '../../state/view';
import { formatDuration } from '../../text/format';
import { RULER_HEIGHT, type Placed, type Screen } from '../layout';
import type { Tree } from '../tree';
import { type Interval, lengthOf } from '../viewport';
import { translucent } from './colours';
import type { Frame } from './frame';
import { SLICE_HEIGHT } from './lanes';

const ARROW_HEAD = 6;
const RUN_GAP = 24;

export interface Box {
  left: number;
  right: number;
  y: number;
}

export const comesBefore = (relation: Relation) =>
  relation === Relation.LAUNCH || relation === Relation.LINK_IN;

export function paintOutline(
  frame: Frame,
  { left, right, y }: Box,
  colour: string,
  lineWidth: number,
): void {
  const [from, to] = [frame.snap(frame.near(left)), frame.snap(frame.near(right))];
  const out = lineWidth / 2;
  frame.context.strokeStyle = colour;
  frame.context.lineWidth = lineWidth;
  frame.context.strokeRect(
    from - out,
    y - out,
    Math.max(1, to - from) + lineWidth,
    SLICE_HEIGHT + lineWidth,
  );
}

/** From the start of one slice to the start of another, by the edges that face each other. */
function arrowPath(frame: Frame, from: Box, to: Box): Path2D {
  const [x0, x1] = [frame.near(from.left), frame.near(to.left)];
  // Within one lane it leaves downwards and comes back up.
  const [leaves, arrives] = [to.y >= from.y ? 1 : -1, to.y > from.y ? 1 : -1];
  const y0 = from.y + (leaves > 0 ? SLICE_HEIGHT : 0);
  const y1 = to.y + (arrives > 0 ? -1 : SLICE_HEIGHT + 1);
  const neck = y1 - arrives * ARROW_HEAD;
  const bend = Math.max(20, Math.abs(y1 - y0) / 2);
  const path = new Path2D();
  path.moveTo(x0, y0);
  path.bezierCurveTo(x0, y0 + leaves * bend, x1, neck - arrives * bend, x1, neck);
  path.lineTo(x1, y1);
  path.moveTo(x1 - 4, neck);
  path.lineTo(x1, y1);
  path.lineTo(x1 + 4, neck);
  return path;
}

interface Outline extends Box {
  /** It is hidden above this. Undefined if it only stands for a slice in a closed group. */
  top: number | undefined;
}

function outlineOf(frame: Frame, screen: Screen, tree: Tree, slice: Slice): Outline | undefined {
  const node = tree.byTrack.get(slice.id!.trackId);
  const y = node && screen.laneY(node, slice.id!.lane);
  if (!node || y === undefined) return undefined;
  const item = screen.layout.byKey.get(node.key);
  const top = item && (screen.isFixed(item) ? RULER_HEIGHT : screen.fixedHeight);
  return { left: frame.x(slice.startNs), right: frame.x(slice.startNs + slice.durNs), y, top };
}

/**
 * Outlines the selected slice and its relatives, with arrows between them, and gives how many.
 * Relatives that lie close together share one: a graph's launch has hundreds.
 */
export function paintSelected(
  frame: Frame,
  screen: Screen,
  tree: Tree,
  details: SliceDetailsResponse,
): number {
  const { context, theme } = frame;
  const selected = details.slice && outlineOf(frame, screen, tree, details.slice);
  if (!selected) return 0;
  const runs: (Outline & { incoming: boolean })[] = [];
  for (const { relation, slice } of details.related) {
    const other = slice && outlineOf(frame, screen, tree, slice);
    if (!other) continue;
    const incoming =
      comesBefore(relation) || (relation === Relation.CORRELATED && other.left < selected.left);
    const run = runs.findLast((one) => one.y === other.y && one.incoming === incoming);
    if (run && frame.near(other.left) - frame.near(run.right) < RUN_GAP)
      run.right = Math.max(run.right, other.right);
    else runs.push({ ...other, incoming });
  }
  const arrows = new Path2D();
  for (const run of runs) {
    arrows.addPath(
      run.incoming ? arrowPath(frame, run, selected) : arrowPath(frame, selected, run),
    );
  }
  for (const box of [...runs, selected]) {
    if (box.top)
      frame.below(box.top, () => paintOutline(frame, box, theme.text, box === selected ? 2 : 1));
  }
  frame.below(RULER_HEIGHT, () => {
    for (const [colour, lineWidth] of [
      [translucent(theme.canvas, 0.7), 3.5],
      [theme.text, 1.5],
    ] as const) {
      context.strokeStyle = colour;
      context.lineWidth = lineWidth;
      context.stroke(arrows);
    }
  });
  return runs.length;
}

export function paintAreaRows(frame: Frame, area: Area, placed: Placed[]): void {
  const [left, right] = [frame.x(area.from), frame.x(area.to)];
  const ids = new Set(area.trackIds);
  for (const { item, y } of placed) {
    const included = !ids.size || ids.has(item.node.track?.id ?? 0);
    if (included)
      frame.fill(translucent(frame.theme.accent, 0.22), left, y, right - left, item.height);
  }
}

/** Lines down the screen at both ends, and the length in the ruler. */
export function paintBracket(frame: Frame, interval: Interval, colour: string): void {
  const [left, right] = [frame.x(interval.from), frame.x(interval.to)];
  if (right < 0 || left > frame.width) return;
  frame.fill(colour, left, 0, 1, frame.height);
  frame.fill(colour, right - 1, 0, 1, frame.height);
  frame.fill(colour, left, RULER_HEIGHT - 3, right - left, 3);
  const middle = (Math.max(0, left) + Math.min(frame.width, right)) / 2;
  frame.tag(
    formatDuration(lengthOf(interval)),
    middle,
    RULER_HEIGHT / 2,
    frame.theme.canvas,
    colour,
    0.5,
  );
}
