// Gives the agent one more tool, shows what it does, and answers its questions by a rule.
// Run it as: node todos.mjs <project folder>
import { openAgent } from 'bugbuster-code';

/** @type {import('bugbuster-code').AddedTool<{ path: string }>} */
const listTodos = {
  name: 'list_todos',
  description: 'List the TODO comments in a file',
  parameters: { type: 'object', properties: { path: { type: 'string' } }, required: ['path'] },
  async run({ path }, { files }) {
    const lines = (await files.read(path)).split('\n');
    return lines.flatMap((line, index) => (line.includes('TODO') ? `${index + 1}: ${line}` : [])).join('\n') || 'None.';
  },
};

const agent = await openAgent({
  dir: process.argv[2],
  tools: [listTodos],
  approve: ({ tool }) =>
    tool === listTodos.name ? { allow: true, scope: 'once' } : { allow: false, reason: 'Stay inside the project.' },
});
agent.subscribe((event) => {
  if (event.type === 'tool.finished') console.log(`${event.name}: ${event.status}`);
});
try {
  const { outcome, reason, changed, exitCode } = await agent.run("List this project's TODO comments in TODO.md.");
  console.log(`${outcome}: ${reason} Changed: ${changed.join(', ') || 'nothing'}`);
  process.exitCode = exitCode;
} finally {
  await agent.close();
}
