// The part of node-llama-cpp 3.21.1 that is used. The package itself is installed only into the user's home.
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { engineFolder } from '../engine-install.ts';
import { followFreeCores, threadLimit } from './threads.ts';

export type Token = number;

export interface Sampling {
  temperature: number;
  seed: number;
}

export interface Sequence {
  readonly contextSize: number;
  readonly contextTokens: Token[];
  readonly nextTokenIndex: number;
  /** True of hybrid, recurrent and sliding-window models, whose state cannot be cut at any token. */
  readonly needsCheckpoints: boolean;
  takeCheckpoint(): Promise<void>;
  getRestoreToPrefixIndexEvaluationSize(tokenIndex: number): number;
  clearHistory(): Promise<void>;
  eraseContextTokenRanges(ranges: { start: number; end: number }[]): Promise<void>;
  evaluateWithoutGeneratingNewTokens(tokens: Token[]): Promise<void>;
  evaluate(
    tokens: Token[],
    options: Sampling & { grammarEvaluationState: object; yieldEogToken: true },
  ): AsyncIterable<Token>;
  controlledEvaluate(
    input: (Token | [Token, { generateNext: { token: true; options: Sampling } }])[],
  ): Promise<({ next: { token?: Token | null } } | undefined)[]>;
  saveStateToFile(path: string): Promise<{ fileSize: number }>;
  loadStateFromFile(path: string, options: { acceptRisk: true }): Promise<void>;
}

export interface Model {
  readonly tokens: {
    bos: Token | null;
    bosString: string | null;
    eosString: string | null;
    shouldPrependBosToken: boolean;
  };
  readonly fileInfo: {
    metadata: { tokenizer?: { chat_template?: string; ggml?: { tokens?: string[]; token_type?: number[] } } };
  };
  tokenize(text: string, specialTokens: boolean, options?: 'trimLeadingSpace'): Token[];
  detokenize(tokens: readonly Token[], specialTokens: boolean, lastTokens?: readonly Token[]): string;
  isEogToken(token: Token): boolean;
  createContext(options: {
    contextSize: { min: number; max: number };
    threads: { ideal: number; min: number };
  }): Promise<{
    getSequence(options: { checkpoints: { max: number; interval: false } }): Sequence;
  }>;
  dispose(): Promise<void>;
}

interface Llama {
  readonly gpu: string | false;
  readonly cpuMathCores: number;
  maxThreads: number;
  loadModel(options: { modelPath: string; gpuLayers: 0 | { fitContext: { contextSize: number } } }): Promise<Model>;
  createGrammar(options: { grammar: string }): Promise<object>;
}

interface Library {
  getLlama(options: { gpu: 'auto' | false; build: 'never'; skipDownload: true; progressLogs: false }): Promise<Llama>;
  LlamaGrammarEvaluationState: new (options: { model: Model; grammar: object }) => object;
}

export interface Runtime {
  llama: Llama;
  /** The most that are ever used. */
  threads: number;
  /** Fits the number of threads to the machine's load, until the function that it gives is called. */
  governThreads(): () => void;
  /** A fresh position at the start of a GBNF grammar. */
  startGrammar(model: Model, grammar: string): Promise<object>;
}

export async function loadRuntime(home: string, env: NodeJS.ProcessEnv): Promise<Runtime> {
  const modules = join(engineFolder(home), 'node_modules');
  const library = (await import(pathToFileURL(join(modules, 'node-llama-cpp', 'dist', 'index.js')).href)) as Library;
  const hasGpuBackend = ['mac-arm64-metal', 'linux-x64-cuda', 'linux-x64-vulkan'].some((name) =>
    existsSync(join(modules, '@node-llama-cpp', name)),
  );

  const llama = await library.getLlama({
    // Looking for a GPU takes time, and is of no use without a backend for it.
    gpu: hasGpuBackend ? 'auto' : false,
    build: 'never',
    skipDownload: true,
    progressLogs: false,
  });
  const chosen = Math.floor(Number(env.BUGBUSTER_ENGINE_THREADS));
  const threads = chosen > 0 ? chosen : threadLimit(llama.cpuMathCores);
  const setThreads = (count: number): void => {
    llama.maxThreads = count;
  };
  setThreads(threads);
  console.error(`${new Date().toISOString()} process ${process.pid}: ${llama.gpu || 'cpu'}, ${threads} threads`);
  return {
    llama,
    threads,
    governThreads: () => (chosen > 0 ? () => {} : followFreeCores(threads, setThreads)),
    startGrammar: async (model, grammar) =>
      new library.LlamaGrammarEvaluationState({ model, grammar: await llama.createGrammar({ grammar }) }),
  };
}
