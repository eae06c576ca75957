import { effect, signal, untracked } from '@preact/signals';
import { render } from 'preact';
import { CaptureList } from './captures/capture_list';
import { CapturePage } from './captures/capture_page';
import { Imports } from './captures/imports';
import icon from './icon.svg';
import { followCaptures } from './state/captures';
import { view } from './state/navigation';
import { Session } from './state/session';
import { applyTheme } from './state/theme';
import { toast } from './state/toast';

const session = signal<Session | undefined>(undefined);

function switchTo(capture: string): void {
  if (session.value?.isOf(capture)) return;
  session.value?.dispose();
  session.value = capture ? new Session(capture) : undefined;
}

function App() {
  const open = session.value;
  return (
    <>
      {open ? <CapturePage key={open} session={open} /> : <CaptureList />}
      <Imports />
      <p class="toast" role="status">
        {toast}
      </p>
    </>
  );
}

effect(() => {
  const capture = view.capture.value;
  untracked(() => switchTo(capture));
});
// As a file, the browser would fetch it again whenever the address changes.
document.querySelector<HTMLLinkElement>('link[rel=icon]')!.href = icon;
applyTheme();
followCaptures();
render(<App />, document.body);
