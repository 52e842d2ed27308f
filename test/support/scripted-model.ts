import { once } from 'node:events';
import { createServer } from 'node:http';
import { text } from 'node:stream/consumers';

/** Steps of a script. A step may also be a function of the request, which gives a step or answers by itself. */
export const say = (words) => ({ text: words, calls: [] });
export const call = (name, args) => ({ calls: [{ name, args }] });
export const calls = (...steps) => ({ calls: steps.flatMap((step) => step.calls) });
export const bash = (command, options = {}) => call('bash', { command, ...options });
export const read = (path, options = {}) => call('read', { path, ...options });
export const write = (path, content) => call('write', { path, content });
export const edit = (path, old, replacement) => call('edit', { path, old, new: replacement });
export const search = (args) => call('search', args);

export const sse = (value) => `data: ${typeof value === 'string' ? value : JSON.stringify(value)}\n\n`;

/** A loopback Chat Completions server that plays `steps`, and says "Done." once they run out. */
export async function startScriptedModel(steps = []) {
  const requests = [];
  let next = 0;
  const server = createServer(async (request, response) => {
    const raw = await text(request).catch(() => '');
    if (!request.url.endsWith('/chat/completions') || !raw) return void response.writeHead(404).end('{}');
    const body = JSON.parse(raw);
    requests.push(body);
    let step = steps[next++] ?? say('Done.');
    if (typeof step === 'function') step = await step(body, response);
    if (!step) return;
    const toolCalls = step.calls.map(({ name, args }, index) => ({
      index,
      id: `call_${requests.length}_${index}`,
      type: 'function',
      function: { name, arguments: typeof args === 'string' ? args : JSON.stringify(args) },
    }));
    const pieces = [step.text ?? []].flat().map((content) => ({ content }));
    const deltas = toolCalls.length > 0 ? [...pieces, { tool_calls: toolCalls }] : pieces;
    response.writeHead(200, { 'content-type': 'text/event-stream' });
    for (const delta of deltas) response.write(sse({ choices: [{ index: 0, delta }] }));
    response.write(
      sse({ choices: [{ index: 0, delta: {}, finish_reason: toolCalls.length ? 'tool_calls' : 'stop' }] }),
    );
    response.end(sse('[DONE]'));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return {
    url: `http://127.0.0.1:${server.address().port}/v1`,
    requests,
    /** Replaces the script, and forgets the requests so far. */
    play(script) {
      steps = script;
      next = 0;
      requests.length = 0;
    },
    close() {
      server.close();
      server.closeAllConnections();
    },
  };
}
