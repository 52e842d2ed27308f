import { readdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { GGMLQuantizationType, gguf } from '@huggingface/gguf';
import fc from 'fast-check';
import { expect, it } from 'vitest';
import { Failure } from '../../src/base/errors.ts';
import { convertToGguf } from '../../src/models/embedded/convert/convert.ts';
import { describeLlama, LLAMA_3_WORDS } from '../../src/models/embedded/convert/llama-metadata.ts';
import { halfToFloat } from '../../src/models/embedded/convert/safetensors.ts';
import { pullModel } from '../../src/models/embedded/pull.ts';
import { damaged, fuzzing } from '../support/garbage.ts';
import { writeFiles } from '../support/world.ts';
import { mockHub } from './mock-hub.ts';
import { never, temporaryHome } from './temporary-home.ts';

const json = (value) => Buffer.from(JSON.stringify(value));
/** Whole numbers this small are exact in every source type. */
const valueAt = (row, column) => (row + 1) * ((column % 7) - 3);

function encode(dtype, values) {
  const bits = new Uint32Array(Float32Array.from(values).buffer);
  const half = (b) => ((b >>> 16) & 0x8000) | (b << 1 ? ((b & 0x7fffffff) >>> 13) - (112 << 10) : 0);
  return Buffer.from(
    (dtype === 'F32' ? bits : Uint16Array.from(bits, dtype === 'F16' ? half : (b) => b >>> 16)).buffer,
  );
}

function safetensors(dtype, shapes) {
  const header = { __metadata__: { format: 'pt' } };
  let data = Buffer.alloc(0);
  for (const [name, shape] of Object.entries(shapes)) {
    const columns = shape.at(-1);
    const values = Array.from({ length: shape.reduce((a, b) => a * b) }, (_, i) =>
      valueAt(Math.floor(i / columns), i % columns),
    );
    const bytes = encode(dtype, values);
    header[name] = { dtype, shape, data_offsets: [data.length, data.length + bytes.length] };
    data = Buffer.concat([data, bytes]);
  }
  return withHeader(json(header), data);
}

const withHeader = (header, data) =>
  Buffer.concat([Buffer.from(BigUint64Array.of(BigInt(header.length)).buffer), header, data]);

function repository({ dtype = 'BF16', config = {}, extra = {} } = {}) {
  return {
    'config.json': json({
      model_type: 'llama',
      vocab_size: 5,
      hidden_size: 64,
      intermediate_size: 3,
      num_hidden_layers: 1,
      num_attention_heads: 2,
      head_dim: 4,
      max_position_embeddings: 128,
      rms_norm_eps: 1e-5,
      ...config,
    }),
    'tokenizer.json': json({
      added_tokens: [{ id: 3, content: '<end>', special: true }],
      pre_tokenizer: { type: 'ByteLevel' },
      model: { type: 'BPE', vocab: { a: 0, é: 1, aé: 2 }, merges: [['a', 'é']] },
    }),
    'tokenizer_config.json': json({ chat_template: '{{ messages }}', eos_token: '<end>' }),
    'model-00001-of-00002.safetensors': safetensors(dtype, {
      'model.embed_tokens.weight': [5, 64],
      'model.norm.weight': [64],
    }),
    'model-00002-of-00002.safetensors': safetensors(dtype, {
      'model.layers.0.mlp.down_proj.weight': [2, 3],
      'model.layers.0.self_attn.q_proj.weight': [8, 64],
      ...extra,
    }),
  };
}

const pull = (hub) => pullModel(temporaryHome(), 'acme/tiny', () => {}, never, hub.env);

it.each(['BF16', 'F16', 'F32'])('converts %s safetensors to GGUF, and deletes them', async (dtype) => {
  const path = await pull(await mockHub(repository({ dtype })));
  expect(readdirSync(dirname(path))).toEqual(['tiny-Q8_0.gguf']);
  const { metadata, tensorInfos, tensorDataOffset } = await gguf(path, { allowLocalFile: true });
  expect(metadata).toMatchObject({
    'tokenizer.chat_template': '{{ messages }}',
    'tokenizer.ggml.tokens': ['a', 'é', 'aé', '<end>', '[PAD4]'],
    'tokenizer.ggml.token_type': [1, 1, 1, 3, 5],
    'tokenizer.ggml.merges': ['a é'],
    'tokenizer.ggml.eos_token_id': 3,
  });

  const file = readFileSync(path);
  const expectRows = (name, type, columns, sourceRows) => {
    const { dtype: stored, shape, offset } = tensorInfos.find((tensor) => tensor.name === name);
    expect([stored, Number(shape[0])]).toEqual([GGMLQuantizationType[type], columns]);
    const data = file.subarray(Number(tensorDataOffset + offset));
    for (let i = 0; i < columns * sourceRows.length; i++) {
      const expected = valueAt(sourceRows[Math.floor(i / columns)], i % columns);
      if (type === 'F32') {
        expect(data.readFloatLE(i * 4)).toBe(expected);
        continue;
      }
      const block = Math.floor(i / 32) * 34;
      const scale = halfToFloat(data.readUInt16LE(block));
      expect(Math.abs(scale * data.readInt8(block + 2 + (i % 32)) - expected)).toBeLessThan(scale * 0.57);
    }
  };
  expectRows('token_embd.weight', 'Q8_0', 64, [0, 1, 2, 3, 4]);
  expectRows('output_norm.weight', 'F32', 64, [0]);
  expectRows('blk.0.ffn_down.weight', 'F32', 3, [0, 1]);
  expectRows('blk.0.attn_q.weight', 'Q8_0', 64, [0, 2, 1, 3, 4, 6, 5, 7]);
});

it('converts SmolLM3 with the splitting rule of Llama 3, and refuses a rule that only resembles it', async () => {
  const withRule = (Regex, ignore_merges) => {
    const files = repository({ config: { model_type: 'smollm3', no_rope_layers: [1, 1, 1, 0] } });
    const tokenizer = JSON.parse(files['tokenizer.json']);
    const pretokenizers = [
      { type: 'Split', pattern: { Regex } },
      { type: 'ByteLevel', use_regex: false },
    ];
    Object.assign(tokenizer, { pre_tokenizer: { type: 'Sequence', pretokenizers } }).model.ignore_merges =
      ignore_merges;
    return mockHub({ ...files, 'tokenizer.json': json(tokenizer) }).then(pull);
  };
  const { metadata } = await gguf(await withRule(LLAMA_3_WORDS, true), { allowLocalFile: true });
  expect(metadata).toMatchObject({
    'general.architecture': 'smollm3',
    'smollm3.block_count': 1,
    'tokenizer.ggml.pre': 'llama-bpe',
  });
  await expect(withRule(LLAMA_3_WORDS, false)).rejects.toThrow('its tokenizer');
  await expect(withRule(LLAMA_3_WORDS.replace('{1,3}', ''), true)).rejects.toThrow('its tokenizer');
});

it.each([
  [{ model_type: 'qwen3' }, 'its architecture is qwen3'],
  [{ rope_scaling: { factor: 8 } }, 'RoPE scaling'],
  [{ model_type: 'smollm3', no_rope_layers: [1, 0, 1, 0] }, 'its layers differ'],
  [{ model_type: 'smollm3', no_rope_layers: [1, 1, 1, 0], use_sliding_window: true }, 'its layers differ'],
])('refuses %j before it downloads the weights', async (config, reason) => {
  const hub = await mockHub(repository({ config }));
  await expect(pull(hub)).rejects.toThrow(reason);
  expect(hub.downloads.filter(({ path }) => path.endsWith('.safetensors'))).toEqual([]);
});

it('refuses a tensor that it does not know, rather than leave it out', async () => {
  const hub = await mockHub(repository({ extra: { 'model.layers.0.self_attn.q_proj.bias': [8] } }));
  await expect(pull(hub)).rejects.toThrow('q_proj.bias');
});

const SHARD = 'model-00002-of-00002.safetensors';
const sound = repository();
const dataStart = 8 + sound[SHARD].readUInt32LE(0);
const soundHeader = JSON.parse(sound[SHARD].toString('utf8', 8, dataStart));
const shardWith = (header) => withHeader(json(header), sound[SHARD].subarray(dataStart));

async function convert(folder, changes) {
  writeFiles(folder, { ...sound, ...changes });
  const model = describeLlama('tiny', new Map(Object.keys(sound).map((name) => [name, join(folder, name)])));
  await convertToGguf(model, [join(folder, SHARD)], join(folder, 'out'), () => {}, never);
}

it('refuses a tensor whose shape does not fit its data, rather than read its neighbour', async () => {
  const name = 'model.layers.0.mlp.down_proj.weight';
  const header = { ...soundHeader, [name]: { ...soundHeader[name], shape: [2, 4] } };
  await expect(convert(temporaryHome(), { [SHARD]: shardWith(header) })).rejects.toThrow(`the shape of ${name}`);
});

it('converts a damaged repository, or says what is wrong with it', async () => {
  const folder = temporaryHome();
  const names = fc.constantFrom('config.json', 'tokenizer.json', 'tokenizer_config.json');
  const changes = fc.oneof(
    names.chain((name) => damaged(JSON.parse(sound[name])).map((value) => ({ [name]: json(value) }))),
    damaged(soundHeader).map((header) => ({ [SHARD]: shardWith(header) })),
    fc
      .tuple(fc.constantFrom(...Object.keys(sound)), fc.nat())
      .map(([name, length]) => ({ [name]: sound[name].subarray(0, length % sound[name].length) })),
    fc.uint8Array().map((bytes) => ({ [SHARD]: withHeader(bytes, bytes) })),
  );
  const isNamed = (given) =>
    convert(folder, given).then(
      () => {},
      (error) => void expect(error).toBeInstanceOf(Failure),
    );
  await fc.assert(fc.asyncProperty(changes, isNamed), fuzzing(150));
});
