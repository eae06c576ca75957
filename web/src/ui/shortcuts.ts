import { useEffect } from 'preact/hooks';

/** Whether a key is a shortcut, and not typing or one of the browser's own. */
export function isForPage(event: KeyboardEvent): boolean {
  const typing = (event.target as Element).closest('input:not([type=checkbox]), textarea, dialog');
  // Many layouts need AltGr or Option for the brackets.
  const modified =
    (event.ctrlKey && !event.altKey) ||
    event.metaKey ||
    (event.altKey && !'[]'.includes(event.key));
  return !typing && !modified;
}

export function useShortcut(key: string, act: () => void): void {
  useEffect(() => {
    const listener = (event: KeyboardEvent) => {
      if (event.key !== key || !isForPage(event)) return;
      event.preventDefault();
      act();
    };
    addEventListener('keydown', listener);
    return () => removeEventListener('keydown', listener);
  }, []);
}
