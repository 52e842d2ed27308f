import { createHash } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { onTestFinished } from 'vitest';

export async function listen(handler) {
  const server = createServer(handler).listen(0, '127.0.0.1');
  await once(server, 'listening');
  onTestFinished(() => void server.close().closeAllConnections());
  return { server, url: `http://127.0.0.1:${server.address().port}` };
}

function treeEntry(path, bytes) {
  const oid = createHash('sha1').update(`blob ${bytes.length}\0`).update(bytes).digest('hex');
  const lfs = /\.(gguf|safetensors)$/.test(path) && { oid: createHash('sha256').update(bytes).digest('hex') };
  return { type: 'file', path, size: bytes.length, oid, ...(lfs && { lfs }) };
}

/** A hub with one repository, `acme/tiny`. Like the real one it pages its listing, and redirects files to a CDN. */
export async function mockHub(files) {
  const hub = {
    requests: [],
    downloads: [],
    status: undefined,
    ignoresRange: false,
    /** Changes the listing's entries. */
    list: (entry) => entry,
    /** Sends a file's bytes. */
    serve: (response, bytes) => response.end(bytes),
    env: {},
  };
  const cdn = await listen((request, response) => {
    const path = decodeURIComponent(request.url.slice(1));
    hub.downloads.push({ path, headers: request.headers });
    const from = hub.ignoresRange ? 0 : Number(/bytes=(\d+)-/.exec(request.headers.range ?? '')?.[1] ?? 0);
    response.writeHead(from > 0 ? 206 : 200, { 'content-length': files[path].length - from });
    hub.serve(response, files[path].subarray(from));
  });
  const { url } = await listen((request, response) => {
    hub.requests.push(request);
    const { pathname, searchParams } = new URL(request.url, url);
    const file = pathname.split('/acme/tiny/resolve/main/')[1];
    if (hub.status) return response.writeHead(hub.status).end();
    if (file) return response.writeHead(302, { location: `${cdn.url}/${file}` }).end();
    if (pathname !== '/api/models/acme/tiny/tree/main') return response.writeHead(404).end();
    const entries = Object.entries(files).map(([path, bytes]) => hub.list(treeEntry(path, bytes)));
    const from = Number(searchParams.get('cursor'));
    if (from + 2 < entries.length) response.setHeader('link', `<${url}${pathname}?cursor=${from + 2}>; rel="next"`);
    return response.end(JSON.stringify(entries.slice(from, from + 2)));
  });
  hub.env.HF_ENDPOINT = url;
  return hub;
}
