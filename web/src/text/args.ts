const TOKEN = /"[^"\\]*(?:\\.[^"\\]*)*"|[{}[\],:]/g;

/**
 * The members of a JSON object, for display. Numbers and nested values stay as they are written,
 * since JSON.parse would round an address or a timestamp.
 */
export function argumentsOf(json: string): [name: string, value: string][] {
  const members: [string, string][] = [];
  const text = (from: number, to: number) => {
    const source = json.slice(from, to).trim();
    return source.startsWith('"') ? (JSON.parse(source) as string) : source;
  };
  let depth = 0;
  let start = 0;
  let name: string | undefined;
  for (const { 0: token, index } of json.matchAll(TOKEN)) {
    if (depth === 1 && token === ':') name = text(start, index);
    if (depth === 1 && name !== undefined && (token === ',' || token === '}')) {
      members.push([name, text(start, index)]);
    }
    if (token === '{' || token === '[') depth++;
    if (token === '}' || token === ']') depth--;
    if (depth === 1 && '{,:'.includes(token)) start = index + 1;
  }
  return members;
}
