export type Cell = string | bigint | number | undefined;

// Spreadsheets take such text for a formula, even in quotes. An apostrophe keeps it text.
const FORMULA = /^(\s*[=+\-@＝＋－＠]|[\t\r\n])/;

function field(cell: Cell): string {
  if (typeof cell !== 'string') return String(cell ?? '');
  return `"${FORMULA.test(cell) ? "'" : ''}${cell.replaceAll('"', '""')}"`;
}

export const toCsv = (rows: Cell[][]) =>
  rows.map((row) => `${row.map(field).join(',')}\r\n`).join('');
