import type { Session } from '../state/session';
import {
  counted,
  formatCount,
  formatDuration,
  formatExact,
  formatPercent,
  formatValue,
  kindName,
} from '../text/format';
import { SliceName } from '../ui/slice_name';
import type { SampleHit, SliceHit } from './hit';
import { lossTitle } from './paint/losses';
import type { Renderer } from './renderer';

const GAP = 14;

function SliceTip({ slice, origin }: { slice: SliceHit; origin: bigint }) {
  const { label, crowd } = slice;
  return (
    <>
      <SliceName slice={label} />
      <p>
        <b>{formatDuration(slice.durationNs)}</b>{' '}
        <span class="muted">
          {kindName(label.kind)} at {formatExact(slice.startNs - origin)}
        </span>
      </p>
      {slice.inferred && <p class="muted">Its time was inferred, not measured.</p>}
      {crowd && (
        <p class="muted">
          The longest of {formatCount(crowd.count)} that start in these{' '}
          {formatDuration(crowd.bucketNs)}
        </p>
      )}
    </>
  );
}

function SampleTip({
  sample: { count, min, max, mean },
  unit,
}: {
  sample: SampleHit;
  unit: string;
}) {
  return (
    <p>
      <b>{formatValue(mean, unit)}</b>{' '}
      {min < max && (
        <span class="muted">
          mean of {counted(count, 'sample')}, from {formatValue(min, unit)} to{' '}
          {formatValue(max, unit)}
        </span>
      )}
    </p>
  );
}

export function Tooltip({ session, renderer }: { session: Session; renderer: Renderer }) {
  const hover = renderer.hover.value;
  if (!hover) return null;
  const { at, node, slice, sample, busy, loss } = hover;
  if (!slice && !sample && busy === undefined && !loss) return null;
  const { width, height } = renderer.size.value;
  const across = at.x < 0.6 * width ? { left: at.x + GAP } : { right: width - at.x + GAP };
  const down = at.y < height - 130 ? { top: at.y + GAP } : { bottom: height - at.y + GAP };
  return (
    <div class="tooltip" role="tooltip" style={{ ...across, ...down }}>
      {slice && <SliceTip slice={slice} origin={session.origin.value} />}
      {(sample ?? busy) !== undefined && <p>{node.title}</p>}
      {sample && <SampleTip sample={sample} unit={node.track!.unit} />}
      {busy !== undefined && <b>{formatPercent(Math.max(0, Math.min(1, busy)))} busy</b>}
      {loss && (
        <>
          <p class="error">{lossTitle(loss)}</p>
          <p class="muted">{loss.advice}</p>
        </>
      )}
    </div>
  );
}
