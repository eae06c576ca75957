import { formatCount } from '../text/format';

export const PAGE_ROWS = 100;

interface Props {
  offset: number;
  total: number;
  onTurn: (offset: number) => void;
}

export function Pager({ offset, total, onTurn }: Props) {
  if (total <= PAGE_ROWS && !offset) return null;
  const end = Math.min(total, offset + PAGE_ROWS);
  return (
    <nav class="pager" aria-label="Pages">
      <span class="muted">
        {formatCount(offset + 1)}–{formatCount(end)} of {formatCount(total)}
      </span>
      <button disabled={!offset} onClick={() => onTurn(offset - PAGE_ROWS)}>
        Previous
      </button>
      <button disabled={end >= total} onClick={() => onTurn(end)}>
        Next
      </button>
    </nav>
  );
}
