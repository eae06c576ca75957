import { type Loss, LossReason } from '@proto/model';
import { fixedAt } from '../state/camera';
import { amend, go } from '../state/navigation';
import type { Session } from '../state/session';
import { counted, formatCount, formatDuration, formatExact, reasonName } from '../text/format';
import { MAX_LOSSES } from '../timeline/scene';
import { showing } from '../timeline/viewport';
import { Icon } from '../ui/icon';
import { Failure, Loading } from '../ui/states';

/** Always in sight, since a loss whose time is unknown cannot be hatched. */
export function LossNotice({ session }: { session: Session }) {
  const lost = session.capture.value?.lost;
  if (!lost) return null;
  const untimed = session.overview.value.value?.losses.filter(({ span }) => !span) ?? [];
  const count = untimed.reduce((total, loss) => total + loss.count, 0n);
  const reasons = [...new Set(untimed.map(({ reason }) => reasonName(reason)))].join(', ');
  // What follows a cut cannot be counted.
  const isCut = untimed.some(({ reason }) => reason === LossReason.TRUNCATED);
  return (
    <button class="link loss-notice" onClick={() => amend({ panel: 'losses' })}>
      <Icon name="warning" />
      {isCut && 'At least '}
      {counted(lost, 'event')} lost
      {count > 0n &&
        `${count === lost ? '' : `, ${formatCount(count)}`} at an unknown time: ${reasons}`}
    </button>
  );
}

function LossRow({ session, loss }: { session: Session; loss: Loss }) {
  const { hosts = [], gpus = [] } = session.listing.value.value ?? {};
  const gpu = gpus.find(({ id }) => id === loss.gpuId);
  const place = [
    hosts.find(({ id }) => id === loss.hostId)?.name,
    gpu && `GPU ${gpu.index}`,
    loss.source,
  ];
  const extent = loss.span && { from: loss.span.startNs, to: loss.span.endNs };
  return (
    <tr>
      <td class="error">{reasonName(loss.reason)}</td>
      <td class="number">{formatCount(loss.count)}</td>
      <td>
        {extent ? (
          <button class="link" onClick={() => go(fixedAt(showing(extent, 1)))}>
            {formatDuration(extent.to - extent.from)} at{' '}
            {formatExact(extent.from - session.origin.value)}
          </button>
        ) : (
          'Unknown'
        )}
      </td>
      <td>{place.filter(Boolean).join(' › ')}</td>
      <td class="prose">
        {loss.advice} <span class="muted">{loss.detail}</span>
      </td>
    </tr>
  );
}

export function LossesPanel({ session }: { session: Session }) {
  const { value, error } = session.overview.state.value;
  if (!value) return error ? <Failure message={error.message} /> : <Loading what="losses" />;
  if (!value.losses.length) return <p class="hint">Nothing was lost from this capture.</p>;
  return (
    <div class="table-holder">
      <table>
        <thead>
          <tr>
            <th>Reason</th>
            <th class="number">Events</th>
            <th>When</th>
            <th>Where</th>
            <th>What to do</th>
          </tr>
        </thead>
        <tbody>
          {value.losses.map((loss) => (
            <LossRow session={session} loss={loss} />
          ))}
        </tbody>
      </table>
      {value.losses.length >= MAX_LOSSES && (
        <p class="hint">
          These are the first {formatCount(MAX_LOSSES)}. The SQL table “losses” has them all.
        </p>
      )}
    </div>
  );
}
