import { appendFileSync, existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';

/** One agent's run on one task. */
export interface Result {
  agent: string;
  task: string;
  /** By the judge's own run of the tests. */
  fixed: boolean;
  /** `null` for an agent that gives no verdict. */
  claimed: boolean | null;
  timedOut: boolean;
  seconds: number;
  modelSeconds: number;
  /** Requests to the model. */
  attempts: number;
  /** The requests that were not cut off. The tokens are theirs. */
  answered: number;
  inputTokens: number;
  cachedTokens: number;
  outputTokens: number;
  /** The machine's one-minute load average at the end. */
  load: number;
}

const fileIn = (folder: string): string => join(folder, 'results.jsonl');

export function readResults(folder: string): Result[] {
  if (!existsSync(fileIn(folder))) return [];
  const lines = readFileSync(fileIn(folder), 'utf8').split('\n').filter(Boolean);
  return lines.map((line) => JSON.parse(line) as Result);
}

export function appendResult(folder: string, result: Result): void {
  appendFileSync(fileIn(folder), `${JSON.stringify(result)}\n`);
}

function column(runs: readonly Result[]): Record<string, string | number> {
  const sum = (of: (run: Result) => number | boolean | null): number =>
    runs.reduce((total, run) => total + Number(of(run)), 0);
  const [fixes, seconds, attempts] = [sum((run) => run.fixed), sum((run) => run.seconds), sum((run) => run.attempts)];
  const answered = sum((run) => run.answered);
  const perAnswer = (total: number): string => (answered ? (total / answered).toFixed(0) : '-');
  const givesVerdicts = runs.some(({ claimed }) => claimed !== null);
  return {
    'Verified fixes': `${fixes} of ${runs.length}`,
    'False claims of `fixed`': givesVerdicts ? sum((run) => run.claimed && !run.fixed) : 'no verdict',
    'Fixes per hour': ((fixes * 3600) / seconds).toFixed(1),
    'Wall time, s': seconds.toFixed(0),
    'Of that, waiting for the model, s': sum((run) => run.modelSeconds).toFixed(0),
    'Runs ended by the time cap': sum((run) => run.timedOut),
    'Attempts (model requests)': attempts,
    'Of those, answered in full': answered,
    'Seconds per attempt': attempts ? (seconds / attempts).toFixed(1) : '-',
    'Prompt tokens per answer': perAnswer(sum((run) => run.inputTokens)),
    'Of those, not cached': perAnswer(sum((run) => run.inputTokens - run.cachedTokens)),
    'Reply tokens per answer': perAnswer(sum((run) => run.outputTokens)),
    'Mean load average': (sum((run) => run.load) / runs.length).toFixed(1),
  };
}

/** Markdown, with a column for each agent. */
export function table(results: readonly Result[]): string {
  const agents = [...new Set(results.map(({ agent }) => agent))];
  const columns = agents.map((name) => column(results.filter(({ agent }) => agent === name)));
  const rows = Object.keys(columns[0] ?? {}).map((label) => [label, ...columns.map((cells) => cells[label])]);
  const head = ['', ...agents];
  return [head, head.map(() => '---'), ...rows].map((cells) => `| ${cells.join(' | ')} |`).join('\n');
}
