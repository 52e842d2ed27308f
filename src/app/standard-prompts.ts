/** Goes with a task in a read-only turn. */
export const planPrompt = (task: string): string =>
  `${task}\n\nOnly plan for now: read what you need, change nothing, and answer with short numbered steps.`;

export const PLAN_ACCEPTED = 'Carry out the plan.';

export const INIT_PROMPT =
  'Look through this project, then write AGENTS.md, or improve it if it is there. In at most 40 lines, say what the ' +
  'project is, the commands that build, lint and test it, how it is laid out, and the conventions that a change must ' +
  'keep. State only what you have seen.';
