import { signal } from '@preact/signals';

const SHOWN_MS = 4000;

/** A passing message: why a key did nothing, or what went wrong. */
export const toast = signal('');

let timer: number | undefined;

export function say(message: string): void {
  toast.value = message;
  clearTimeout(timer);
  timer = window.setTimeout(() => (toast.value = ''), SHOWN_MS);
}
