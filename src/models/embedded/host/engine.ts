import { randomInt, randomUUID } from 'node:crypto';
import { basename } from 'node:path';
import { messageOf } from '../../../base/errors.ts';
import { type Delta, ModelError, type ModelRequest, type Reply } from '../../wire.ts';
import { engineFolder, engineVersion } from '../engine-install.ts';
import type { Job } from '../host-protocol.ts';
import { modelKey } from '../model-facts.ts';
import { promptCacheFolder } from '../model-store.ts';
import { CALL_OPEN } from './call-syntax.ts';
import { CHATML, ChatTemplate } from './chat-template.ts';
import { Generation } from './generate.ts';
import { loadRuntime, type Model, type Runtime, type Sequence, type Token } from './llama.ts';
import { PromptState } from './prompt-state.ts';
import { ReplyReader } from './reply-reader.ts';
import { StateStore } from './state-store.ts';
import { sharedLength, Vocabulary } from './vocabulary.ts';

interface Loaded {
  key: string;
  runtime: Runtime;
  model: Model;
  sequence: Sequence;
  /** The window that was asked for, or less where memory is short. */
  window: number;
  vocabulary: Vocabulary;
  template: ChatTemplate;
  state: PromptState;
}

const SMALLEST_WINDOW = 4096;
const DEFAULT_TEMPERATURE = 0.2;
const DEFAULT_CACHE_MB = 2048;
const CHECKPOINTS = 4;

function encodePrompt({ template, vocabulary }: Loaded, request: ModelRequest): { tokens: Token[]; thinking: boolean } {
  const { prefill = '' } = request;
  const text = template.prompt(request);
  const thinking = /<think>\s*$/.test(text);
  if (!prefill) return { tokens: vocabulary.encode(text), thinking };
  const call = request.tools.length > 0 && prefill.endsWith(CALL_OPEN) ? CALL_OPEN : '';
  const words = vocabulary.quote(prefill.slice(0, prefill.length - call.length));
  return { tokens: vocabulary.encode(text + (thinking ? '\n</think>\n\n' : '') + words + call), thinking: false };
}

/** How many tokens come before the first message. */
function headLength({ template, vocabulary }: Loaded, request: ModelRequest): number {
  const withFirst = (text: string): Token[] =>
    vocabulary.encode(template.prompt({ ...request, messages: [{ role: 'user', text }] }));
  return sharedLength(withFirst('a'), withFirst('b'));
}

/** Holds one model at a time, and runs one job at a time. */
export class Engine {
  readonly #home: string;
  readonly #env: NodeJS.ProcessEnv;
  #runtime: Runtime | undefined;
  #loaded: Loaded | undefined;

  constructor(home: string, env: NodeJS.ProcessEnv) {
    this.#home = home;
    this.#env = env;
  }

  async run(job: Job, onDelta: (delta: Delta) => void, signal: AbortSignal): Promise<Reply> {
    const loaded = await this.#load(job);
    const stopGoverning = loaded.runtime.governThreads();
    return this.#reply(loaded, job.request, onDelta, signal).finally(stopGoverning);
  }

  async #reply(
    loaded: Loaded,
    request: ModelRequest,
    onDelta: (delta: Delta) => void,
    signal: AbortSignal,
  ): Promise<Reply> {
    const { model, sequence, window, template } = loaded;
    const { tokens, thinking } = encodePrompt(loaded, request);
    // The library keeps one place free, and drops the start of the prompt if that is ever needed.
    if (tokens.length >= window - 1) {
      throw new ModelError(
        `The prompt has ${tokens.length} tokens, and the model's window holds ${window}. Shorten it, or raise context_window.`,
        { kind: 'overflow', window, promptTokens: tokens.length },
      );
    }
    const { prompt, cached } = await loaded.state.advanceTo(tokens, headLength(loaded, request), signal);

    const generation = new Generation({
      model,
      sequence,
      prompt,
      limit: Math.min(window - 1, prompt.length + (request.maxTokens ?? window)),
      sampling: { temperature: request.temperature ?? DEFAULT_TEMPERATURE, seed: request.seed ?? randomInt(2 ** 31) },
      speculate: this.#env.BUGBUSTER_ENGINE_SPECULATE !== 'off',
      signal,
    });
    const reader = new ReplyReader({ stop: request.stop ?? [], hasTools: request.tools.length > 0, thinking, onDelta });
    const inText = (): boolean => reader.state !== 'call' && reader.state !== 'stopped';
    reader.begin(request.prefill ?? '');
    if (inText()) {
      for await (const piece of generation.free()) {
        reader.push(piece);
        if (!inText()) break;
      }
    }
    reader.end();

    let callText = '';
    if (reader.state === 'call') {
      generation.retract(reader.pending);
      const grammar = await loaded.runtime.startGrammar(model, template.syntax.grammar(request.tools));
      for await (const piece of generation.constrained(grammar)) {
        callText += piece;
        onDelta({ type: 'call' });
      }
    }
    return {
      text: reader.text,
      calls: template.syntax
        .parse(callText, request.tools)
        .map((call) => ({ id: `call_${randomUUID().slice(0, 13)}`, ...call })),
      finish: generation.ended || reader.state === 'stopped' ? 'stop' : 'length',
      usage: { input: prompt.length, output: generation.tokens.length - prompt.length, cached },
    };
  }

  /** Saves the prompt state for a later process, and frees the model's memory. */
  async unload(): Promise<void> {
    const loaded = this.#loaded;
    this.#loaded = undefined;
    await loaded?.state.save();
    await loaded?.model.dispose();
  }

  async #start(): Promise<Runtime> {
    try {
      this.#runtime ??= await loadRuntime(this.#home, this.#env);
      return this.#runtime;
    } catch (error) {
      throw new ModelError(
        `The engine could not be loaded (${messageOf(error)}). Delete ${engineFolder(this.#home)} and run ` +
          '`bugbuster models pull` with your model to install it again. On Linux it needs glibc.',
      );
    }
  }

  async #load({ modelPath, window }: Job): Promise<Loaded> {
    const file = modelKey(modelPath);
    const key = `${file}-${window}`;
    if (this.#loaded?.key === key) return this.#loaded;
    await this.unload();
    const runtime = await this.#start();
    const { llama } = runtime;
    let model: Model | undefined;
    try {
      const gpuLayers = this.#env.BUGBUSTER_ENGINE_GPU === 'off' ? 0 : { fitContext: { contextSize: window } };
      // A context never uses more threads than were allowed when it was made.
      llama.maxThreads = runtime.threads;
      model = await llama.loadModel({ modelPath, gpuLayers });
      const contextSize = { min: Math.min(window, SMALLEST_WINDOW), max: window };
      const context = await model.createContext({ contextSize, threads: { ideal: runtime.threads, min: 1 } });
      const sequence = context.getSequence({ checkpoints: { max: CHECKPOINTS, interval: false } });
      const vocabulary = new Vocabulary(model);
      const template = new ChatTemplate(
        model.fileInfo.metadata.tokenizer?.chat_template ?? CHATML,
        { bos_token: model.tokens.bosString ?? '', eos_token: model.tokens.eosString ?? '' },
        vocabulary,
      );
      const megabytes = Number(this.#env.BUGBUSTER_ENGINE_CACHE_MB || DEFAULT_CACHE_MB) || 0;
      const storeKey = `${file}-${engineVersion().slice(0, 8)}-${llama.gpu || 'cpu'}`;
      const store = new StateStore(promptCacheFolder(this.#home), storeKey, megabytes * 2 ** 20);
      await store.open();
      const state = new PromptState(sequence, vocabulary, store);
      const fitted = Math.min(window, sequence.contextSize);
      this.#loaded = { key, runtime, model, sequence, window: fitted, vocabulary, template, state };
      return this.#loaded;
    } catch (error) {
      await model?.dispose();
      throw new ModelError(
        `${basename(modelPath)} could not be loaded (${messageOf(error)}). If memory is short, choose a smaller ` +
          'model or context_window. If the file is damaged, remove it and pull it again.',
      );
    }
  }
}
