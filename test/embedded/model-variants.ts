import { readFileSync, writeFileSync } from 'node:fs';
import { GGUFValueType, gguf, serializeGgufMetadata } from '@huggingface/gguf';

const { ARRAY, FLOAT32, STRING, UINT32, UINT64 } = GGUFValueType;
const padded = (bytes) => Buffer.concat([bytes, Buffer.alloc((32 - (bytes.length % 32)) % 32)]);
const header = (metadata, table) => padded(Buffer.concat([serializeGgufMetadata(metadata, { alignment: 1 }), table]));
const read = (path) => gguf(path, { allowLocalFile: true, typedMetadata: true });

/** The same weights under another chat template. */
export async function writeWithTemplate(source, target, template) {
  const { typedMetadata, tensorInfoByteRange, tensorDataOffset } = await read(source);
  const bytes = readFileSync(source);
  const metadata = { ...typedMetadata, 'tokenizer.chat_template': { type: STRING, value: template } };
  writeFileSync(target, header(metadata, bytes.subarray(...tensorInfoByteRange)));
  writeFileSync(target, bytes.subarray(Number(tensorDataOffset)), { flag: 'a' });
  return target;
}

/** A model of one recurrent layer and one of attention (LFM2), with the source's tokenizer and arbitrary weights. */
export async function writeHybridModel(source, target) {
  const { typedMetadata } = await read(source);
  const width = 64;
  const square = [width, width];
  const shared = { attn_norm: [width], ffn_norm: [width], ffn_gate: square, ffn_up: square, ffn_down: square };
  const layers = [
    { ...shared, 'shortconv.conv': [3, width], 'shortconv.in_proj': [width, 3 * width], 'shortconv.out_proj': square },
    {
      ...shared,
      attn_q: square,
      attn_k: square,
      attn_v: square,
      attn_output: square,
      attn_q_norm: [width],
      attn_k_norm: [width],
    },
  ];
  const tensors = [
    ['token_embd', [width, typedMetadata['tokenizer.ggml.tokens'].value.length]],
    ['token_embd_norm', [width]],
    ...layers.flatMap((layer, index) => Object.entries(layer).map(([name, shape]) => [`blk.${index}.${name}`, shape])),
  ];

  const u32 = (value) => Buffer.from(Uint32Array.of(value).buffer);
  const u64 = (value) => Buffer.from(BigUint64Array.of(BigInt(value)).buffer);
  const table = [];
  const data = [];
  let offset = 0;
  for (const [stem, shape] of tensors) {
    const name = `${stem}.weight`;
    const weight = (_, i) => (shape.length === 1 ? 1 : ((Math.sin(offset + i) * 1e4) % 1) * 0.3);
    data.push(Buffer.from(Float32Array.from({ length: shape.reduce((a, b) => a * b) }, weight).buffer));
    table.push(u64(name.length), Buffer.from(name), u32(shape.length), ...shape.map(u64), u32(0), u64(offset));
    offset += data.at(-1).length;
  }
  const sizes = {
    block_count: 2,
    context_length: 1024,
    embedding_length: width,
    feed_forward_length: width,
    'attention.head_count': 1,
    'shortconv.l_cache': 3,
  };
  const metadata = {
    version: typedMetadata.version,
    tensor_count: { type: UINT64, value: BigInt(tensors.length) },
    'general.architecture': { type: STRING, value: 'lfm2' },
    ...Object.fromEntries(Object.entries(sizes).map(([key, value]) => [`lfm2.${key}`, { type: UINT32, value }])),
    'lfm2.attention.head_count_kv': { type: ARRAY, subType: UINT32, value: [0, 1] },
    'lfm2.attention.layer_norm_rms_epsilon': { type: FLOAT32, value: 1e-5 },
    ...Object.fromEntries(Object.entries(typedMetadata).filter(([key]) => key.startsWith('tokenizer.'))),
  };
  writeFileSync(target, Buffer.concat([header(metadata, Buffer.concat(table)), ...data]));
  return target;
}
