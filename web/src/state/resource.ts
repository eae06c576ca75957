import { computed, effect, type ReadonlySignal, signal, untracked } from '@preact/signals';
import { useEffect, useMemo } from 'preact/hooks';
import { isUnavailable } from '../api/client';

export interface Loaded<T> {
  /** The latest answer. It stays while the next one loads. */
  value?: T;
  error?: Error;
  /** Set while a new question waits for its answer, and not while an answer is refreshed. */
  loading: boolean;
}

export interface Refresh {
  /** When this changes, the answer may have. */
  on: ReadonlySignal<unknown>;
  /** The least time between an answer and the next request. */
  pauseMs: number;
}

/** Gives undefined if there is nothing to ask. */
type Load<T> = (signal: AbortSignal) => Promise<T> | undefined;

/** A slow question is asked less often: it takes no more than a share of the server's time. */
const PAUSE_PER_LOAD_TIME = 4;
const RETRY_MS = 1000;

export const sleep = (ms: number) => new Promise((resolve) => setTimeout(resolve, ms));

/**
 * An answer from the server that is kept up to date. If a signal that `load` reads changes, the
 * request under way is cancelled and another made. A refresh instead waits for it, so that a
 * capture that never stops changing still gets answers.
 */
export class Resource<T> {
  readonly state = signal<Loaded<T>>({ loading: true });
  readonly value = computed(() => this.state.value.value);
  readonly dispose: () => void;

  constructor(load: Load<T>, refresh: Refresh) {
    this.dispose = effect(() => {
      const controller = new AbortController();
      const first = load(controller.signal);
      this.state.value = first
        ? { value: this.state.peek().value, loading: true }
        : { loading: false };
      if (first) void untracked(() => this.keepFresh(first, load, refresh, controller.signal));
      return () => controller.abort();
    });
  }

  private async keepFresh(first: Promise<T>, load: Load<T>, refresh: Refresh, stop: AbortSignal) {
    for (let answer: Promise<T> | undefined = first; answer; answer = load(stop)) {
      const version = refresh.on.peek();
      const startMs = performance.now();
      const outcome = await answer.then(
        (value) => ({ value }),
        (error: Error) => ({
          value: this.state.peek().loading ? undefined : this.value.peek(),
          error,
        }),
      );
      if (stop.aborted) return;
      this.state.value = { ...outcome, loading: false };
      const error = 'error' in outcome ? outcome.error : undefined;
      const loadMs = error ? 0 : performance.now() - startMs;
      await sleep(Math.max(refresh.pauseMs, PAUSE_PER_LOAD_TIME * loadMs));
      await (isUnavailable(error) ? sleep(RETRY_MS) : changeOf(refresh.on, version, stop));
      if (stop.aborted) return;
    }
  }
}

async function changeOf(watched: ReadonlySignal<unknown>, from: unknown, stop: AbortSignal) {
  let wake = () => {};
  const woken = new Promise<void>((resolve) => (wake = resolve));
  const unwatch = effect(() => {
    if (watched.value !== from || stop.aborted) wake();
  });
  stop.addEventListener('abort', wake);
  await woken;
  stop.removeEventListener('abort', wake);
  unwatch();
}

/** A resource that lives as long as a component. Only the first `load` is used. */
export function useResource<T>(load: Load<T>, refresh: Refresh): Loaded<T> {
  const resource = useMemo(() => new Resource(load, refresh), []);
  useEffect(() => resource.dispose, []);
  return resource.state.value;
}
