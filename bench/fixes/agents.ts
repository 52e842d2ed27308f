import { statSync } from 'node:fs';
import { join } from 'node:path';
import type { Task } from './task.ts';

export interface Briefing {
  task: Task;
  /** What the failing tests printed. */
  failure: string;
  /** The base URL of a Chat Completions API, with its `/v1`. */
  api: string;
  model: string;
  window: number;
  home: string;
}

export interface Launch {
  args: string[];
  env?: Record<string, string>;
  /** Written below the home, as JSON. */
  files: Record<string, unknown>;
}

export interface Agent {
  launch(briefing: Briefing): Launch;
  /** Only for an agent whose verdict a program can read. */
  claimsFixed?(output: string): boolean;
}

const KEY = 'dummy-key';
const MAX_FAILURE = 700;
const MAX_ATTACHED_BYTES = 4000;
const MAX_REPLY_TOKENS = 4096;

const briefTest = (task: Task): string => task.briefTest ?? task.test;

/** The peers do not run the tests first, so they are handed the failure, and the file to change as well. */
function prompt({ task, failure: printed }: Briefing): string {
  const failure = printed.replace(/([=_!^ -])\1{3,}/g, '$1$1');
  const half = MAX_FAILURE / 2;
  const shown = failure.length <= MAX_FAILURE ? failure : `${failure.slice(0, half)}\n…\n${failure.slice(-half)}`;
  return `\`${briefTest(task)}\` fails:\n\n${shown.trim()}\n\nFix the bug in ${task.buggy}. Do not change the tests.`;
}

const bugbuster: Agent = {
  launch: ({ task, api, model }) => ({
    args: ['fix', '--json', '--test', task.test],
    files: {
      '.bugbuster/config.yaml': {
        default_provider: 'bench',
        providers: { bench: { type: 'openai_compat', base_url: api, model } },
      },
    },
  }),
  claimsFixed: (output) => /^\{(?=.*"type":"result").*"outcome":"fixed"/m.test(output),
};

const aider: Agent = {
  launch: (briefing) => {
    const { task, api, model, window, home } = briefing;
    const limits = { max_input_tokens: window, max_output_tokens: MAX_REPLY_TOKENS };
    return {
      args: [
        ...['--model', `openai/${model}`, '--model-metadata-file', join(home, 'models.json')],
        ...['--auto-test', '--test-cmd', briefTest(task), '--yes-always'],
        // On a slow model, a map of the repository and commit messages cost more than they give.
        ...['--map-tokens', '0', '--no-auto-commits', '--no-dirty-commits', '--no-gitignore'],
        ...['--no-check-update', '--no-show-release-notes', '--no-show-model-warnings', '--no-analytics'],
        ...['--no-detect-urls', '--no-suggest-shell-commands', '--no-pretty', '--no-fancy-input'],
        ...['--message', prompt(briefing), '--file', task.buggy],
      ],
      env: { OPENAI_API_BASE: api, OPENAI_API_KEY: KEY, LITELLM_LOCAL_MODEL_COST_MAP: 'True' },
      files: { 'models.json': { [`openai/${model}`]: { ...limits, litellm_provider: 'openai', mode: 'chat' } } },
    };
  },
};

const pi: Agent = {
  launch: (briefing) => {
    const { task, api, model, window } = briefing;
    const models = [{ id: model, contextWindow: window, maxTokens: MAX_REPLY_TOKENS }];
    // A short file is attached, which saves a step. In a long one, pi can look for itself.
    const attached = statSync(join(task.project, task.buggy)).size <= MAX_ATTACHED_BYTES ? [`@${task.buggy}`] : [];
    return {
      args: ['--provider', 'bench', '--model', model, '--print', ...attached, prompt(briefing)],
      env: { PI_OFFLINE: '1', PI_TELEMETRY: '0' },
      files: {
        '.pi/agent/models.json': {
          providers: { bench: { baseUrl: api, api: 'openai-completions', apiKey: KEY, models } },
        },
      },
    };
  },
};

export const AGENTS = { bugbuster, aider, pi } as const;
export type AgentName = keyof typeof AGENTS;
