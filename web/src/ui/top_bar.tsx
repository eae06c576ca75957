import type { ComponentChildren } from 'preact';
import icon from '../icon.svg';
import { offline } from '../state/captures';
import { dark, toggleTheme } from '../state/theme';
import { Help } from './help';
import { IconButton } from './icon';
import { CaptureLink } from './link';

export function TopBar({ children }: { children?: ComponentChildren }) {
  return (
    <header class="top-bar">
      <CaptureLink capture="" class="brand">
        <img src={icon} alt="" />
        gputide
      </CaptureLink>
      {children ?? <span class="spacer" />}
      {offline.value && (
        <span class="badge offline" role="status">
          Server unreachable. Reconnecting…
        </span>
      )}
      <IconButton
        icon="theme"
        label={dark.value ? 'Light theme' : 'Dark theme'}
        onClick={toggleTheme}
      />
      <Help />
    </header>
  );
}
