// Packed protobuf columns as typed arrays. The generated decoder makes a bigint of every value,
// which for one timeline answer takes longer than a frame.

let scratch = new Float64Array(4096);

/** Exact below 2^53. The result holds only until the next call. */
export function varints(bytes: Uint8Array): Float64Array {
  if (scratch.length < bytes.length) scratch = new Float64Array(2 * bytes.length);
  const values = scratch;
  let count = 0;
  for (let at = 0; at < bytes.length; ) {
    let byte = bytes[at++]!;
    let value = byte & 0x7f;
    for (let scale = 128; byte > 0x7f; scale *= 128) {
      byte = bytes[at++] ?? 0;
      value += (byte & 0x7f) * scale;
    }
    values[count++] = value;
  }
  return values.subarray(0, count);
}

export const signedVarints = (bytes: Uint8Array) =>
  varints(bytes).map((zigzag) => (zigzag % 2 ? -(zigzag + 1) / 2 : zigzag / 2));

/** Copies, since the bytes are not aligned. */
export const doubles = (bytes: Uint8Array) => new Float64Array(new Uint8Array(bytes).buffer);
