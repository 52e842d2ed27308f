import type { FileHandle } from 'node:fs/promises';
import * as z from 'zod/mini';
import { attempt, Failure } from '../../../base/errors.ts';

export interface SourceTensor {
  name: string;
  dtype: FloatType;
  /** Outermost first. */
  shape: number[];
  count: number;
  file: FileHandle;
  offset: number;
}

const WIDTHS = { F32: 4, F16: 2, BF16: 2 } as const;
type FloatType = keyof typeof WIDTHS;
/** The format's own limit. */
const MAX_HEADER_BYTES = 100_000_000;

const size = z.int().check(z.gte(0));
const HEADER = z.catchall(
  z.object({ __metadata__: z.optional(z.unknown()) }),
  z.object({ dtype: z.string(), shape: z.array(size).check(z.maxLength(4)), data_offsets: z.tuple([size, size]) }),
);

export function unconvertible(reason: string): Failure {
  return new Failure(`This model cannot be converted: ${reason}. Pull a GGUF build of it instead.`);
}

/** Reads one of a repository's JSON texts, which `what` names for the user. */
export function parseAs<T>(schema: z.ZodMiniType<T>, json: string, what: string): T {
  const parsed = schema.safeParse(attempt(() => JSON.parse(json)));
  if (parsed.success) return parsed.data;
  const key = parsed.error.issues[0]?.path.join('.').slice(0, 200);
  throw unconvertible(key ? `${what} has no usable ${key}` : `${what} is not a JSON object`);
}

async function readExactly(file: FileHandle, target: Uint8Array, position: number): Promise<void> {
  const { bytesRead } = await file.read(target, 0, target.length, position);
  if (bytesRead < target.length) throw unconvertible('its safetensors file is cut short');
}

export async function listTensors(file: FileHandle): Promise<SourceTensor[]> {
  const prefix = Buffer.alloc(8);
  await readExactly(file, prefix, 0);
  const length = Number(prefix.readBigUInt64LE());
  if (length > MAX_HEADER_BYTES) throw unconvertible('its weights are not a safetensors file');
  const text = Buffer.alloc(length);
  await readExactly(file, text, prefix.length);
  const { __metadata__: _, ...tensors } = parseAs(HEADER, text.toString(), 'its safetensors header');
  const dataStart = prefix.length + length;
  const dataBytes = (await file.stat()).size - dataStart;
  return Object.entries(tensors).map(([name, { dtype: given, shape, data_offsets }]) => {
    if (!Object.hasOwn(WIDTHS, given)) throw unconvertible(`${name} holds ${given} values`);
    const dtype = given as FloatType;
    const [start, end] = data_offsets;
    const count = shape.reduce((product, one) => product * one, 1);
    if (end - start !== count * WIDTHS[dtype]) throw unconvertible(`the shape of ${name} does not fit its data`);
    if (end > dataBytes) throw unconvertible('its safetensors file is cut short');
    return { name, dtype, shape, count, file, offset: dataStart + start };
  });
}

export function halfToFloat(half: number): number {
  const exponent = (half >> 10) & 0x1f;
  const fraction = half & 0x3ff;
  const sign = half & 0x8000 ? -1 : 1;
  if (exponent === 0x1f) return fraction ? Number.NaN : sign * Number.POSITIVE_INFINITY;
  return (sign * (exponent ? (fraction + 1024) * (1 << exponent) : fraction * 2)) / (1 << 25);
}

/** Fills `values` from a tensor, starting at the given element. */
export async function readFloats(tensor: SourceTensor, start: number, values: Float32Array): Promise<void> {
  const width = WIDTHS[tensor.dtype];
  const count = values.length;
  // Narrow values are read into the upper half and widened from the front, which never overtakes the reading.
  const at = values.byteOffset + count * (4 - width);
  await readExactly(tensor.file, new Uint8Array(values.buffer, at, count * width), tensor.offset + start * width);
  if (tensor.dtype === 'F32') return;
  const halves = new Uint16Array(values.buffer, at, count);
  if (tensor.dtype === 'F16') {
    for (let i = 0; i < count; i++) values[i] = halfToFloat(halves[i] as number);
    return;
  }
  const bits = new Int32Array(values.buffer, values.byteOffset, count);
  for (let i = 0; i < count; i++) bits[i] = (halves[i] as number) << 16;
}
