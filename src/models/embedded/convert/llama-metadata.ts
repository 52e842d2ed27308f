import { readFileSync } from 'node:fs';
import { GGUFValueType } from '@huggingface/gguf';
import { unconvertible } from './safetensors.ts';

export type Metadata = Record<string, { type: GGUFValueType; subType?: GGUFValueType; value: unknown }>;

export interface LlamaModel {
  metadata: Metadata;
  headSize: number;
}

interface Config {
  model_type?: string;
  vocab_size: number;
  hidden_size: number;
  intermediate_size: number;
  num_hidden_layers: number;
  num_attention_heads: number;
  num_key_value_heads?: number;
  head_dim?: number;
  max_position_embeddings: number;
  rms_norm_eps: number;
  rope_theta?: number;
  rope_scaling?: unknown;
  rope_parameters?: { rope_type?: string; rope_theta?: number };
  bos_token_id?: number;
  eos_token_id?: number | number[];
}

interface PreTokenizer {
  type: string;
  use_regex?: boolean;
  individual_digits?: boolean;
  pretokenizers?: PreTokenizer[];
}

interface Tokenizer {
  added_tokens: { id: number; content: string; special: boolean }[];
  pre_tokenizer: PreTokenizer | null;
  model: { type: string; vocab: Record<string, number>; merges: (string | string[])[] };
}

interface TokenizerConfig {
  chat_template?: unknown;
  add_bos_token?: boolean;
  eos_token?: unknown;
}

const TOKEN_TYPE = { normal: 1, control: 3, userDefined: 4, unused: 5 } as const;
const MOSTLY_Q8_0 = 7;

const { ARRAY, BOOL, FLOAT32, INT32, STRING, UINT32 } = GGUFValueType;

/** llama.cpp splits text by named rules. A wrong name would load and quietly answer worse, so an unknown one is refused. */
function splittingRule({ pre_tokenizer: pre, model }: Tokenizer): string {
  const steps = (pre?.pretokenizers ?? (pre ? [pre] : [])).map((step) =>
    step.use_regex === false || step.individual_digits === false ? 'other' : step.type,
  );
  const rule = { ByteLevel: 'gpt-2', 'Digits,ByteLevel': 'smollm' }[steps.join()];
  if (model.type !== 'BPE' || rule === undefined)
    throw unconvertible('its tokenizer is not of the GPT-2 or SmolLM kind');
  return rule;
}

function vocabulary(tokenizer: Tokenizer, size: number): { tokens: string[]; types: number[] } {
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
  const config = JSON.parse(read('config.json')) as Config;
  if (config.model_type !== 'llama') throw unconvertible(`its architecture is ${config.model_type}, not llama`);
  if (config.rope_scaling || (config.rope_parameters?.rope_type ?? 'default') !== 'default') {
    throw unconvertible('it uses RoPE scaling');
  }
  const tokenizer = JSON.parse(read('tokenizer.json')) as Tokenizer;
  const settings = JSON.parse(read('tokenizer_config.json')) as TokenizerConfig;
  const rule = splittingRule(tokenizer);
  const template = typeof settings.chat_template === 'string' ? settings.chat_template : read('chat_template.jinja');
  const { tokens, types } = vocabulary(tokenizer, config.vocab_size);
  const merges = tokenizer.model.merges.map((merge) => [merge].flat().join(' '));
  const namedEnd = tokens.indexOf(String(settings.eos_token));
  const end = namedEnd >= 0 ? namedEnd : [config.eos_token_id].flat()[0];
  if (end === undefined) throw unconvertible('it names no token that ends a reply');
  const headSize = config.head_dim ?? config.hidden_size / config.num_attention_heads;

  const metadata: Metadata = {
    'general.architecture': { type: STRING, value: 'llama' },
    'general.name': { type: STRING, value: name },
    'general.file_type': { type: UINT32, value: MOSTLY_Q8_0 },
    'general.quantization_version': { type: UINT32, value: 2 },
    'llama.vocab_size': { type: UINT32, value: config.vocab_size },
    'llama.block_count': { type: UINT32, value: config.num_hidden_layers },
    'llama.context_length': { type: UINT32, value: config.max_position_embeddings },
    'llama.embedding_length': { type: UINT32, value: config.hidden_size },
    'llama.feed_forward_length': { type: UINT32, value: config.intermediate_size },
    'llama.attention.head_count': { type: UINT32, value: config.num_attention_heads },
    'llama.attention.head_count_kv': { type: UINT32, value: config.num_key_value_heads ?? config.num_attention_heads },
    'llama.attention.key_length': { type: UINT32, value: headSize },
    'llama.attention.value_length': { type: UINT32, value: headSize },
    'llama.attention.layer_norm_rms_epsilon': { type: FLOAT32, value: config.rms_norm_eps },
    'llama.rope.dimension_count': { type: UINT32, value: headSize },
    'llama.rope.freq_base': { type: FLOAT32, value: config.rope_theta ?? config.rope_parameters?.rope_theta ?? 10_000 },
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
