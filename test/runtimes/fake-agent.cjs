// The least that speaks ACP. Its task is a JSON list of steps, and its answer is a JSON list of what came of each.
const { execSync } = require('node:child_process');
const { createInterface } = require('node:readline');

const waiting = new Map();
const send = (message) => process.stdout.write(`${JSON.stringify({ jsonrpc: '2.0', ...message })}\n`);
const request = (method, params) =>
  new Promise((resolve) => {
    const id = `r${waiting.size}`;
    waiting.set(id, resolve);
    send({ id, method, params: { sessionId: 's', ...params } });
  });
const options = ['allow_always', 'allow_once', 'reject_once'].map((kind) => ({ kind, name: kind, optionId: kind }));

const STEPS = {
  sh: (command) => execSync(`{ ${command}; } 2>&1 || true`, { encoding: 'utf8', shell: 'bash' }),
  ask: async (call) =>
    (await request('session/request_permission', { toolCall: { toolCallId: 't', ...call }, options })).outcome.optionId,
  read: (path) => request('fs/read_text_file', { path }),
  write: (params) => request('fs/write_text_file', params),
  async model(content) {
    const response = await fetch(`${process.env.COPILOT_PROVIDER_BASE_URL}/chat/completions`, {
      method: 'POST',
      headers: { authorization: `Bearer ${process.env.COPILOT_PROVIDER_API_KEY}` },
      body: JSON.stringify({ messages: [{ role: 'user', content: STEPS.sh(content) }] }),
    });
    return (await response.json()).choices?.[0].message;
  },
  crash(words) {
    console.error(words);
    process.exit(3);
  },
};

createInterface({ input: process.stdin }).on('line', async (line) => {
  const { id, method, params, result, error } = JSON.parse(line);
  if (!method) waiting.get(id)(result ?? error.message);
  if (method === 'initialize') send({ id, result: { protocolVersion: 1 } });
  if (method === 'session/new') send({ id, result: { sessionId: 's' } });
  if (method !== 'session/prompt') return;
  const results = [];
  for (const step of JSON.parse(params.prompt[0].text)) {
    const [[kind, value]] = Object.entries(step);
    results.push(await STEPS[kind](value));
  }
  const update = { sessionUpdate: 'agent_message_chunk', content: { type: 'text', text: JSON.stringify(results) } };
  send({ method: 'session/update', params: { sessionId: 's', update } });
  send({ id, result: { stopReason: 'end_turn' } });
});
