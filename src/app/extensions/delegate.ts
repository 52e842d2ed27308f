import { clip } from '../../agent/recap.ts';
import { runSubAgent } from '../../agent/sub-agent.ts';
import { readInstructions, systemPrompt } from '../../agent/system-prompt.ts';
import type { Plan } from '../../tools/tool.ts';
import type { Parts } from '../assemble.ts';

const WITHHELD = ['delegate', 'ask_user', 'note'];
const MAX_NAMED = 30;

export function planDelegation(parts: Parts, task: string): Plan {
  const { conversation, workspace, models, redactor, config, extensions } = parts;
  return {
    summary: task,
    // Each of the sub-agent's calls is judged by itself.
    effects: [{ kind: 'declared', level: 0, why: 'starts a sub-agent' }],
    detached: true,
    async run({ signal, offered, outputLimit }) {
      const { window } = (await models.open(signal)).facts;
      const own = systemPrompt(readInstructions(workspace.access), window, redactor);
      const system = [own, ...(await extensions.guidance(window))].join('\n\n');
      const tools = offered.filter(({ name }) => !WITHHELD.includes(name));
      const changed = new Set<string>();
      const unsubscribe = conversation.subscribe((event) => {
        if (event.type === 'tool.finished') for (const path of event.changed ?? []) changed.add(path);
      });
      const settings = { ...config.agent, max_tokens: config.agent.max_tokens - models.spent };
      const parent = { ...parts, system, settings };
      const { outcome, reason, answer } = await runSubAgent(parent, { task, tools, redactor }, signal).finally(
        unsubscribe,
      );
      const lines = [
        outcome === 'done' ? answer || '[No answer]' : `[The sub-agent did not finish. ${reason}]\n${answer}`,
        changed.size > 0 && `[It changed ${[...changed].slice(0, MAX_NAMED).join(', ')}.]`,
      ];
      const output = clip(lines.filter(Boolean).join('\n'), outputLimit);
      return { output, failed: outcome !== 'done', ...(changed.size > 0 && { changed: [...changed] }) };
    },
  };
}
