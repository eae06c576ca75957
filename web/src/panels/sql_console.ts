import { signal } from '@preact/signals';
import { Query, type SqlResponse } from '@proto/query';
import { call, messageOf } from '../api/client';
import { type Cell, toCsv } from '../text/csv';
import { counted } from '../text/format';

const MAX_SHOWN_ROWS = 10_000n;

export interface SqlResult {
  sql: string;
  columns: string[];
  rows: Cell[][];
  truncated: boolean;
  lost: bigint;
  elapsedMs: number;
}

const cellsOf = ({ rows }: SqlResponse) =>
  rows.map(({ values }) => values.map(({ value }) => value.value));

function download(name: string, text: string): void {
  // Without the mark, Excel does not take the file for UTF-8.
  const href = URL.createObjectURL(new Blob(['\ufeff', text], { type: 'text/csv' }));
  Object.assign(document.createElement('a'), { href, download: name }).click();
  URL.revokeObjectURL(href);
}

/** Runs one statement at a time, and holds its result. */
export class SqlConsole {
  /** What is being typed. Undefined until something is. */
  readonly draft = signal<string | undefined>(undefined);
  readonly result = signal<SqlResult | undefined>(undefined);
  readonly error = signal('');
  readonly running = signal(false);
  /** The statement that was run last. */
  asked = '';
  private controller = new AbortController();

  cancel = (): void => {
    this.controller.abort();
    this.running.value = false;
  };

  run(sql: string): Promise<void> {
    this.asked = this.draft.value = sql;
    this.result.value = undefined;
    return this.attempt(async (stop) => {
      const startMs = performance.now();
      const answer = await call(Query.method.sql, { sql, maxRows: MAX_SHOWN_ROWS }, stop);
      const { columns, truncated, lost } = answer;
      this.result.value = {
        sql,
        columns,
        rows: cellsOf(answer),
        truncated,
        lost,
        elapsedMs: performance.now() - startMs,
      };
    });
  }

  /** Saves every row, also those that are not shown, or nothing: a file cannot say that it is cut. */
  save({ sql, columns, rows, truncated }: SqlResult, fileName: string): Promise<void> {
    return this.attempt(async (stop) => {
      const whole = truncated ? await call(Query.method.sql, { sql }, stop) : undefined;
      if (whole?.truncated) {
        const limit = counted(whole.rows.length, 'row');
        throw new Error(
          `Not saved: the result goes on after ${limit}. Add a LIMIT, or use “gputide sql --format csv”.`,
        );
      }
      download(fileName, toCsv([columns, ...(whole ? cellsOf(whole) : rows)]));
    });
  }

  private async attempt(work: (stop: AbortSignal) => Promise<void>): Promise<void> {
    this.cancel();
    const { signal: stop } = (this.controller = new AbortController());
    this.error.value = '';
    this.running.value = true;
    try {
      await work(stop);
    } catch (error) {
      if (!stop.aborted) this.error.value = messageOf(error);
    }
    if (!stop.aborted) this.running.value = false;
  }
}
