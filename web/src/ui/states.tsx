// What stands in the place of content that is not there.
import type { ComponentChildren } from 'preact';

export function Placeholder({ title, children }: { title: string; children?: ComponentChildren }) {
  return (
    <div class="placeholder">
      <h2>{title}</h2>
      {children}
    </div>
  );
}

export function Loading({ what }: { what: string }) {
  return (
    <p class="hint loading" role="status">
      Loading {what}…
    </p>
  );
}

export function Failure({ message }: { message: string }) {
  return (
    <p class="hint error" role="alert">
      {message}
    </p>
  );
}
