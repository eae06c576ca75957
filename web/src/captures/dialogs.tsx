import { useSignal } from '@preact/signals';
import { type Capture, Capture_State } from '@proto/model';
import { Query } from '@proto/query';
import type { ComponentChildren } from 'preact';
import { call, messageOf } from '../api/client';
import { counted } from '../text/format';
import { Dialog } from '../ui/dialog';

export interface CaptureDialogProps {
  capture: Capture;
  onClose: () => void;
}

interface FormProps {
  verb: 'Rename' | 'Delete';
  act: () => Promise<unknown>;
  onClose: () => void;
  children: ComponentChildren;
}

function ActionDialog({ verb, act, onClose, children }: FormProps) {
  const error = useSignal('');
  const busy = useSignal(false);
  function submit(event: Event) {
    event.preventDefault();
    busy.value = true;
    act()
      .then(onClose, (failure) => (error.value = messageOf(failure)))
      .finally(() => (busy.value = false));
  }
  return (
    <Dialog title={`${verb} capture`} onClose={onClose}>
      <form onSubmit={submit}>
        {children}
        {error.value && (
          <p class="error" role="alert">
            {error.value}
          </p>
        )}
        <footer>
          <button type="button" onClick={onClose}>
            Cancel
          </button>
          <button class={verb === 'Delete' ? 'danger' : 'primary'} disabled={busy.value}>
            {verb}
          </button>
        </footer>
      </form>
    </Dialog>
  );
}

export function RenameDialog({ capture, onClose }: CaptureDialogProps) {
  const name = useSignal(capture.name);
  const act = () =>
    call(Query.method.renameCapture, { capture: capture.id, name: name.value.trim() });
  return (
    <ActionDialog verb="Rename" act={act} onClose={onClose}>
      <input
        aria-label="Name"
        autofocus
        required
        value={name.value}
        onFocus={(event) => event.currentTarget.select()}
        onInput={(event) => (name.value = event.currentTarget.value)}
      />
    </ActionDialog>
  );
}

export function DeleteDialog({ capture, onClose }: CaptureDialogProps) {
  const act = () => call(Query.method.deleteCapture, { capture: capture.id });
  return (
    <ActionDialog verb="Delete" act={act} onClose={onClose}>
      <p>
        Delete <b>{capture.name}</b> and its {counted(capture.slices, 'slice')}?{' '}
        {capture.state !== Capture_State.COMPLETE && 'It is still being written. '}This cannot be
        undone.
      </p>
    </ActionDialog>
  );
}
