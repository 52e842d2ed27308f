import { once } from 'node:events';
import { createServer, request as send } from 'node:http';
import { onTestFinished } from 'vitest';

/** The scripted model, behind a server that lists it as a small one. */
export async function withSmallModel(world, { listed = {}, commands = {} } = {}) {
  const listing = { data: [{ id: 'scripted', meta: { n_params: 3.1e9, n_ctx: 8192 }, ...listed }] };
  const server = createServer((request, response) => {
    if (request.url.endsWith('/models')) return void response.end(JSON.stringify(listing));
    const onward = send(new URL(request.url, world.model.url), { method: request.method }, (answer) =>
      answer.pipe(response.writeHead(answer.statusCode, answer.headers)),
    );
    request.pipe(onward);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close().closeAllConnections());
  const provider = { base_url: `http://127.0.0.1:${server.address().port}/v1`, context_window: undefined };
  world.configure({ provider, commands });
  return world;
}
