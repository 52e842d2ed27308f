/** A Q8_0 block is a half-precision scale, then this many signed bytes. */
export const BLOCK_VALUES = 32;
export const BLOCK_BYTES = 2 + BLOCK_VALUES;

/** The half-precision number nearest to a scale, which is never negative. Node 20 has no `Float16Array`. */
function toHalf(scale: number): number {
  const steps = scale * 2 ** 24;
  const shift = Math.max(0, 31 - Math.clz32(steps / 1024));
  return Math.min(0x7bff, (shift << 10) + Math.round(steps / (1 << shift)));
}

/** Writes `values`, whose length is a multiple of the block size, to the start of `output` as Q8_0. */
export function quantizeQ8(values: Float32Array, output: Int8Array): void {
  // With the sign bit cleared, floats sort as their bits do, which allows a maximum without branches.
  const bits = new Int32Array(values.buffer, values.byteOffset, values.length);
  const magnitude = new Float32Array(1);
  const magnitudeBits = new Int32Array(magnitude.buffer);
  for (let start = 0, at = 0; start < values.length; start += BLOCK_VALUES, at += BLOCK_BYTES) {
    let largestBits = 0;
    for (let i = start; i < start + BLOCK_VALUES; i++) {
      const difference = ((bits[i] as number) & 0x7fffffff) - largestBits;
      largestBits += difference & ~(difference >> 31);
    }
    magnitudeBits[0] = largestBits;
    const largest = magnitude[0] as number;

    const half = toHalf(largest / 127);
    output[at] = half;
    output[at + 1] = half >> 8;
    const factor = largest === 0 ? 0 : 127 / largest;
    for (let i = 0; i < BLOCK_VALUES; i++) {
      // Shifted above zero, truncation rounds to the nearest, several times faster than `Math.round`.
      output[at + 2 + i] = (((values[start + i] as number) * factor + 256.5) | 0) - 256;
    }
  }
}
