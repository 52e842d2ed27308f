import * as z from 'zod/mini';
import { Refusal } from '../base/errors.ts';
import { CATALOG } from '../models/embedded/catalog.ts';
import type { Tool, ToolResult } from './tool.ts';

/** Those that delete a model or the means to undo are the user's alone to think of. */
const PROPOSABLE = ['install-sandbox', 'install-engine', 'pull-model', 'restart-ollama', 'clear-caches'] as const;

type Propose = (name: string, model: string | undefined, signal: AbortSignal) => Promise<ToolResult>;

/** Both arguments are enums, so a model picks among our words and none of its own can reach an action. */
export function actionTool(propose: Propose): Tool<{ name: string; model?: string }> {
  return {
    name: 'action',
    description: 'Propose a change to this machine, for the user to approve. model is for pull-model.',
    schema: z.object({ name: z.enum(PROPOSABLE), model: z.optional(z.enum(CATALOG.map(({ name }) => name))) }),
    plan({ name, model }) {
      if ((name === 'pull-model') !== (model !== undefined))
        throw new Refusal('pull-model needs a model, and no other action takes one.');
      return {
        summary: model ? `${name} ${model}` : name,
        // The action's own level is then asked about, with its exact steps.
        effects: [{ kind: 'declared', level: 1, why: 'proposes a change to this machine' }],
        run: ({ signal }) => propose(name, model, signal),
      };
    },
  };
}
