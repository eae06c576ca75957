import { type Capture, Capture_State } from '@proto/model';

export function StateBadge({ capture: { state } }: { capture: Capture }) {
  if (state === Capture_State.RECORDING) return <span class="badge live">Recording</span>;
  return state === Capture_State.IMPORTING ? <span class="badge">Importing</span> : null;
}
