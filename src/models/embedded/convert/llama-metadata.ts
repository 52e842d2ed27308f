import { readFileSync } from 'node:fs';
import { GGUFValueType } from '@huggingface/gguf';
import * as z from 'zod/mini';
import { isObject } from '../../wires/json.ts';
import { parseAs, unconvertible } from './safetensors.ts';

export type Metadata = Record<string, { type: GGUFValueType; subType?: GGUFValueType; value: unknown }>;

export interface LlamaModel {
  metadata: Metadata;
  headSize: number;
}

/** Far above any real model's, so that a damaged file cannot ask for endless memory. */
const MAX_VOCABULARY = 2_000_000;

const count = z.int().check(z.gte(1), z.lt(2 ** 32));
const tokenId = z.int().check(z.gte(0), z.lt(MAX_VOCABULARY));

/** A `z.record` would drop the token `__proto__`. */
const isVocabulary = (value: unknown): boolean =>
  isObject(value) && Object.values(value).every((id) => tokenId.safeParse(id).success);

const CONFIG = z.object({
  vocab_size: count.check(z.lte(MAX_VOCABULARY)),
  hidden_size: count,
  intermediate_size: count,
  num_hidden_layers: count,
  num_attention_heads: count,
  num_key_value_heads: z.nullish(count),
  head_dim: z.nullish(count),
  max_position_embeddings: count,
  rms_norm_eps: z.number(),
  rope_theta: z.nullish(z.number()),
  rope_scaling: z.optional(z.unknown()),
  rope_parameters: z.nullish(z.object({ rope_type: z.nullish(z.string()), rope_theta: z.nullish(z.number()) })),
  no_rope_layers: z.nullish(z.array(z.int())),
  use_sliding_window: z.nullish(z.boolean()),
  // Some models put -1 for a token that they lack.
  bos_token_id: z.catch(z.optional(tokenId), undefined),
  eos_token_id: z.catch(z.optional(z.union([tokenId, z.array(tokenId)])), undefined),
});

const splitter = z.object({
  type: z.string(),
  use_regex: z.nullish(z.boolean()),
  individual_digits: z.nullish(z.boolean()),
  pattern: z.nullish(z.object({ Regex: z.optional(z.string()) })),
});
const TOKENIZER_KIND = z.object({
  pre_tokenizer: z.nullish(z.extend(splitter, { pretokenizers: z.nullish(z.array(splitter)) })),
  model: z.object({ type: z.optional(z.string()), ignore_merges: z.nullish(z.boolean()) }),
});
const TOKENIZER = z.object({
  added_tokens: z.array(z.object({ id: tokenId, content: z.string(), special: z.optional(z.boolean()) })),
  model: z.object({
    vocab: z.custom<Record<string, number>>(isVocabulary),
    merges: z.array(z.union([z.string(), z.array(z.string())])),
  }),
});
const TOKENIZER_CONFIG = z.object({
  chat_template: z.optional(z.unknown()),
  add_bos_token: z.nullish(z.boolean()),
  eos_token: z.optional(z.unknown()),
});

const TOKEN_TYPE = { normal: 1, control: 3, userDefined: 4, unused: 5 } as const;
const MOSTLY_Q8_0 = 7;
export const LLAMA_3_WORDS = String.raw`(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+`;
const SPLITTING_RULES = new Map([
  ['ByteLevel', 'gpt-2'],
  ['Digits,ByteLevel', 'smollm'],
  [`${LLAMA_3_WORDS},plain ByteLevel,whole words first`, 'llama-bpe'],
]);

const { ARRAY, BOOL, FLOAT32, INT32, STRING, UINT32 } = GGUFValueType;

/** llama.cpp splits text by named rules. A wrong name would load and quietly answer worse, so an unknown one is refused. */
function splittingRule({ pre_tokenizer: pre, model }: z.infer<typeof TOKENIZER_KIND>): string {
  const steps = (pre?.pretokenizers ?? (pre ? [pre] : [])).map(
    ({ type, pattern, use_regex, individual_digits }) =>
      pattern?.Regex ?? (use_regex === false || individual_digits === false ? `plain ${type}` : type),
  );
  if (model.ignore_merges) steps.push('whole words first');
  const rule = SPLITTING_RULES.get(steps.join());
  if (model.type !== 'BPE' || rule === undefined)
    throw unconvertible('its tokenizer is not of the GPT-2, SmolLM or Llama 3 kind');
  return rule;
}

/** SmolLM3 is Llama with no rotation in some layers. llama.cpp does not read which: it takes every fourth. */
function hasUsualLayers({ no_rope_layers: rotated, use_sliding_window }: z.infer<typeof CONFIG>): boolean {
  return !use_sliding_window && !!rotated?.every((rotates, layer) => !rotates === (layer % 4 === 3));
}

function vocabulary(tokenizer: z.infer<typeof TOKENIZER>, size: number): { tokens: string[]; types: number[] } {
  // The embedding table may have more rows than there are tokens.
  const tokens = Array.from({ length: size }, (_, id) => `[PAD${id}]`);
  const types: number[] = new Array(size).fill(TOKEN_TYPE.unused);
  for (const [token, id] of Object.entries(tokenizer.model.vocab)) {
    tokens[id] = token;
    types[id] = TOKEN_TYPE.normal;
  }
  for (const { id, content, special } of tokenizer.added_tokens) {
    tokens[id] = content;
    types[id] = special ? TOKEN_TYPE.control : TOKEN_TYPE.userDefined;
  }
  if (tokens.length > size) throw unconvertible('its tokenizer has more tokens than the model');
  return { tokens, types };
}

/** Reads a repository's small files, given as a map from their names to paths, and refuses what cannot be converted. */
export function describeLlama(name: string, paths: ReadonlyMap<string, string>): LlamaModel {
  const read = (file: string): string => {
    const path = paths.get(file);
    if (path === undefined) throw unconvertible(`it has no ${file}`);
    return readFileSync(path, 'utf8');
  };
  const parse = <T>(schema: z.ZodMiniType<T>, file: string): T => parseAs(schema, read(file), `its ${file}`);
  // The kind comes first, as another kind lacks many of the other keys.
  const { model_type: kind } = parse(z.object({ model_type: z.string() }), 'config.json');
  if (kind !== 'llama' && kind !== 'smollm3') throw unconvertible(`its architecture is ${kind}, not llama or smollm3`);
  const config = parse(CONFIG, 'config.json');
  if (kind === 'smollm3' && !hasUsualLayers(config)) throw unconvertible('its layers differ from those of SmolLM3-3B');
  if (config.rope_scaling || (config.rope_parameters?.rope_type ?? 'default') !== 'default') {
    throw unconvertible('it uses RoPE scaling');
  }
  const rule = splittingRule(parse(TOKENIZER_KIND, 'tokenizer.json'));
  const tokenizer = parse(TOKENIZER, 'tokenizer.json');
  const settings = parse(TOKENIZER_CONFIG, 'tokenizer_config.json');
  const template = typeof settings.chat_template === 'string' ? settings.chat_template : read('chat_template.jinja');
  const { tokens, types } = vocabulary(tokenizer, config.vocab_size);
  const merges = tokenizer.model.merges.map((merge) => [merge].flat().join(' '));
  const namedEnd = typeof settings.eos_token === 'string' ? tokens.indexOf(settings.eos_token) : -1;
  const end = namedEnd >= 0 ? namedEnd : [config.eos_token_id].flat()[0];
  if (end === undefined) throw unconvertible('it names no token that ends a reply');
  const headSize = config.head_dim ?? config.hidden_size / config.num_attention_heads;
  if (headSize % 2 !== 0) throw unconvertible(`its attention heads have a size of ${headSize}, which is not even`);

  const metadata: Metadata = {
    'general.architecture': { type: STRING, value: kind },
    'general.name': { type: STRING, value: name },
    'general.file_type': { type: UINT32, value: MOSTLY_Q8_0 },
    'general.quantization_version': { type: UINT32, value: 2 },
    [`${kind}.vocab_size`]: { type: UINT32, value: config.vocab_size },
    [`${kind}.block_count`]: { type: UINT32, value: config.num_hidden_layers },
    [`${kind}.context_length`]: { type: UINT32, value: config.max_position_embeddings },
    [`${kind}.embedding_length`]: { type: UINT32, value: config.hidden_size },
    [`${kind}.feed_forward_length`]: { type: UINT32, value: config.intermediate_size },
    [`${kind}.attention.head_count`]: { type: UINT32, value: config.num_attention_heads },
    [`${kind}.attention.head_count_kv`]: {
      type: UINT32,
      value: config.num_key_value_heads ?? config.num_attention_heads,
    },
    [`${kind}.attention.key_length`]: { type: UINT32, value: headSize },
    [`${kind}.attention.value_length`]: { type: UINT32, value: headSize },
    [`${kind}.attention.layer_norm_rms_epsilon`]: { type: FLOAT32, value: config.rms_norm_eps },
    [`${kind}.rope.dimension_count`]: { type: UINT32, value: headSize },
    [`${kind}.rope.freq_base`]: {
      type: FLOAT32,
      value: config.rope_theta ?? config.rope_parameters?.rope_theta ?? 10_000,
    },
    'tokenizer.ggml.model': { type: STRING, value: 'gpt2' },
    'tokenizer.ggml.pre': { type: STRING, value: rule },
    'tokenizer.ggml.tokens': { type: ARRAY, subType: STRING, value: tokens },
    'tokenizer.ggml.token_type': { type: ARRAY, subType: INT32, value: types },
    'tokenizer.ggml.merges': { type: ARRAY, subType: STRING, value: merges },
    'tokenizer.ggml.bos_token_id': { type: UINT32, value: config.bos_token_id ?? end },
    'tokenizer.ggml.eos_token_id': { type: UINT32, value: end },
    'tokenizer.ggml.add_bos_token': { type: BOOL, value: settings.add_bos_token ?? false },
    'tokenizer.chat_template': { type: STRING, value: template },
  };
  return { metadata, headSize };
}
