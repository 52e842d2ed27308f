import { type FileHandle, open, rm } from 'node:fs/promises';
import { GGMLQuantizationType, type GGUFTypedMetadata, GGUFValueType, serializeGgufMetadata } from '@huggingface/gguf';
import type { LlamaModel } from './llama-metadata.ts';
import { BLOCK_BYTES, BLOCK_VALUES, quantizeQ8 } from './quantize.ts';
import { listTensors, readFloats, type SourceTensor, unconvertible } from './safetensors.ts';

interface Tensor {
  source: SourceTensor;
  name: string;
  quantized: boolean;
  bytes: number;
}

const ALIGNMENT = 32;
const CHUNK_VALUES = 1 << 20;

const NAMES: Record<string, string> = {
  'model.embed_tokens': 'token_embd',
  'model.norm': 'output_norm',
  lm_head: 'output',
  input_layernorm: 'attn_norm',
  post_attention_layernorm: 'ffn_norm',
  'self_attn.q_proj': 'attn_q',
  'self_attn.k_proj': 'attn_k',
  'self_attn.v_proj': 'attn_v',
  'self_attn.o_proj': 'attn_output',
  'mlp.gate_proj': 'ffn_gate',
  'mlp.up_proj': 'ffn_up',
  'mlp.down_proj': 'ffn_down',
};

function plan(source: SourceTensor): Tensor {
  const [, layer, part = ''] = /^(?:model\.layers\.(\d+)\.)?(.+)\.weight$/.exec(source.name) ?? [];
  if (!Object.hasOwn(NAMES, part)) throw unconvertible(`a plain Llama model has no tensor ${source.name}`);
  const { count } = source;
  const quantized = source.shape.length === 2 && (source.shape[1] ?? 0) % BLOCK_VALUES === 0;
  return {
    source,
    name: `${layer === undefined ? '' : `blk.${layer}.`}${NAMES[part]}.weight`,
    quantized,
    bytes: quantized ? (count / BLOCK_VALUES) * BLOCK_BYTES : count * 4,
  };
}

function padding(bytes: number): Buffer {
  return Buffer.alloc((ALIGNMENT - (bytes % ALIGNMENT)) % ALIGNMENT);
}

function tensorTable(tensors: readonly Tensor[]): Buffer {
  const u32 = (value: number): Buffer => Buffer.from(Uint32Array.of(value).buffer);
  const u64 = (value: number): Buffer => Buffer.from(BigUint64Array.of(BigInt(value)).buffer);
  const fields: Buffer[] = [];
  let offset = 0;
  for (const { name, source, quantized, bytes } of tensors) {
    fields.push(u64(name.length), Buffer.from(name), u32(source.shape.length), ...source.shape.toReversed().map(u64));
    fields.push(u32(quantized ? GGMLQuantizationType.Q8_0 : GGMLQuantizationType.F32), u64(offset));
    offset += bytes + padding(bytes).length;
  }
  return Buffer.concat(fields);
}

function header(model: LlamaModel, tensors: readonly Tensor[]): Buffer {
  const metadata = {
    version: { type: GGUFValueType.UINT32, value: 3 },
    tensor_count: { type: GGUFValueType.UINT64, value: BigInt(tensors.length) },
    ...model.metadata,
  } as GGUFTypedMetadata;
  // The library pads the metadata, but in a GGUF file the padding comes only after the table.
  const bytes = Buffer.concat([serializeGgufMetadata(metadata, { alignment: 1 }), tensorTable(tensors)]);
  return Buffer.concat([bytes, padding(bytes.length)]);
}

/** Transformers pairs row `i` of an attention head with row `i + half` for its rotation; llama.cpp pairs neighbours. */
function interleaveHalves(head: Float32Array, columns: number): void {
  const original = head.slice();
  const half = head.length / columns / 2;
  for (let row = 0; row < half * 2; row++) {
    const from = (row >> 1) + (row & 1) * half;
    head.set(original.subarray(from * columns, (from + 1) * columns), row * columns);
  }
}

/** Yields a tensor's bytes in pieces. Each piece is valid until the next is asked for. */
async function* encode(tensor: Tensor, headSize: number): AsyncGenerator<Uint8Array> {
  const { count, shape, name } = tensor.source;
  const columns = shape.at(-1) ?? 1;
  const rotated = /attn_[qk]\./.test(tensor.name);
  if (rotated && count % (headSize * columns) !== 0) throw unconvertible(`${name} does not hold whole attention heads`);
  const step = Math.min(count, rotated ? headSize * columns : CHUNK_VALUES);
  const buffer = new Float32Array(step);
  const blocks = new Int8Array(Math.ceil(step / BLOCK_VALUES) * BLOCK_BYTES);
  for (let start = 0; start < count; start += step) {
    const values = buffer.subarray(0, Math.min(step, count - start));
    await readFloats(tensor.source, start, values);
    if (rotated) interleaveHalves(values, columns);
    if (tensor.quantized) quantizeQ8(values, blocks);
    yield tensor.quantized
      ? new Uint8Array(blocks.buffer, 0, (values.length / BLOCK_VALUES) * BLOCK_BYTES)
      : new Uint8Array(buffer.buffer, 0, values.byteLength);
  }
}

/** Writes safetensors files as one Q8_0 GGUF file, a few megabytes at a time. A failure leaves no output behind. */
export async function convertToGguf(
  model: LlamaModel,
  sources: readonly string[],
  target: string,
  onBytes: (done: number, total: number) => void,
  signal: AbortSignal,
): Promise<void> {
  const output = await open(target, 'w');
  const inputs: FileHandle[] = [];
  try {
    for (const source of sources) inputs.push(await open(source));
    const tensors = (await Promise.all(inputs.map(listTensors)))
      .flat()
      .filter(({ name }) => !name.endsWith('.rotary_emb.inv_freq'))
      .map(plan);
    const total = tensors.reduce((sum, tensor) => sum + tensor.bytes, 0);
    let done = 0;
    await output.appendFile(header(model, tensors));
    for (const tensor of tensors) {
      for await (const piece of encode(tensor, model.headSize)) {
        signal.throwIfAborted();
        await output.appendFile(piece);
        done += piece.length;
        onBytes(done, total);
      }
      await output.appendFile(padding(tensor.bytes));
    }
    await output.sync();
  } catch (error) {
    await rm(target, { force: true });
    throw error;
  } finally {
    await Promise.all([output, ...inputs].map((file) => file.close()));
  }
}
