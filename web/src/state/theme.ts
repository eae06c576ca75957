import { computed, effect, signal } from '@preact/signals';

const STORAGE_KEY = 'theme';

const systemQuery = matchMedia('(prefers-color-scheme: dark)');
const systemDark = signal(systemQuery.matches);
systemQuery.addEventListener('change', () => (systemDark.value = systemQuery.matches));

/** A browser may be set to refuse storage. The choice then lasts until the page closes. */
function withStorage<T>(use: (storage: Storage) => T): T | undefined {
  try {
    return use(localStorage);
  } catch {
    return undefined;
  }
}

const chosen = signal(withStorage((storage) => storage.getItem(STORAGE_KEY)));

export const dark = computed(() => (chosen.value ? chosen.value === 'dark' : systemDark.value));

export function toggleTheme(): void {
  const next = dark.value ? 'light' : 'dark';
  chosen.value = next;
  withStorage((storage) => storage.setItem(STORAGE_KEY, next));
}

const CANVAS_COLOURS = [
  'canvas',
  'group',
  'line',
  'grid',
  'text',
  'muted',
  'accent',
  'dense',
  'busy',
  'loss',
  'mark',
] as const;

/** Each is `#rrggbb`. */
export type Theme = Record<(typeof CANVAS_COLOURS)[number] | 'font', string>;

/** The style sheet's colours, for the canvases. */
export const theme = signal({} as Theme);

export function applyTheme(): void {
  effect(() => {
    document.documentElement.dataset.theme = dark.value ? 'dark' : 'light';
    const style = getComputedStyle(document.documentElement);
    const colours = CANVAS_COLOURS.map((name) => {
      // Minifying turns #ffffff into #fff.
      const colour = style.getPropertyValue(`--${name}`).trim();
      return [name, colour.replace(/^#(.)(.)(.)$/, '#$1$1$2$2$3$3')];
    });
    theme.value = { ...Object.fromEntries(colours), font: `11px ${style.fontFamily}` } as Theme;
  });
}
