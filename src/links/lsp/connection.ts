import { EventEmitter, once } from 'node:events';
import { existsSync } from 'node:fs';
import { basename, extname, join } from 'node:path';
import { PassThrough } from 'node:stream';
import { setTimeout as sleep } from 'node:timers/promises';
import { pathToFileURL } from 'node:url';
import { createMessageConnection, type MessageConnection } from 'vscode-jsonrpc/node';
import type { Service } from '../../protocol/service.ts';
import { type FoundServer, isSourceFor } from './languages.ts';
import { type Problem, pathOf, problemsIn, tsserverProblemsIn } from './replies.ts';
import { SourceFiles } from './source-files.ts';

interface Capabilities {
  diagnosticProvider?: unknown;
  executeCommandProvider?: { commands?: string[] };
}

const TSSERVER = 'typescript.tsserverRequest';
/** A server that pushes its findings may do so in stages. */
const SETTLE_MS = 100;
/** The server asks for the request again, as its view of the files changed meanwhile. */
const TRY_AGAIN = [-32801, -32802];
const MAX_TRIES = 50;
const MAX_REOPENED = 20;

const CAPABILITIES = {
  workspace: { configuration: true, workspaceFolders: true, didChangeWatchedFiles: { dynamicRegistration: true } },
  textDocument: {
    publishDiagnostics: { versionSupport: true },
    diagnostic: {},
    documentSymbol: { hierarchicalDocumentSymbolSupport: true },
  },
  experimental: { serverStatusNotification: true },
};

const uriOf = (path: string): string => pathToFileURL(path).href;

/** A running language server. One document is open at a time, so it reads all others as they are on disk. */
export class Connection {
  readonly service: Service;
  readonly files: SourceFiles;
  readonly #server: FoundServer;
  readonly #root: string;
  readonly #rpc: MessageConnection;
  readonly #events = new EventEmitter();
  readonly #ended = new AbortController();
  #capabilities: Capabilities = {};
  #open?: { path: string; text: string; version: number; pushed?: Problem[] };
  #version = 0;
  #isLoading: boolean;

  constructor(service: Service, server: FoundServer, root: string) {
    this.service = service;
    this.#server = server;
    this.#root = root;
    this.files = new SourceFiles(root, server);
    // Until it has loaded the workspace, it answers every question with nothing.
    this.#isLoading = server.program === 'rust-analyzer';
    // A write to a server that has ended must not fail by itself: its end is reported once, below.
    const input = new PassThrough().on('data', (chunk: Buffer) => service.stdin.write(chunk));
    this.#rpc = createMessageConnection(service.stdout, input);
    this.#rpc.onRequest((method, params) => this.#answer(method, params));
    this.#rpc.onNotification((method, params) => this.#hear(method, (params ?? {}) as Record<string, unknown>));
    this.#rpc.listen();
    void service.ended.then(() => {
      this.#ended.abort();
      this.#rpc.dispose();
    });
  }

  async initialize(): Promise<void> {
    const uri = uriOf(this.#root);
    const reply = await this.#rpc.sendRequest<{ capabilities?: Capabilities }>('initialize', {
      // In its sandbox it cannot see this process, and would take it for dead.
      processId: null,
      rootUri: uri,
      workspaceFolders: [{ uri, name: basename(this.#root) }],
      capabilities: CAPABILITIES,
      initializationOptions: this.#server.options,
    });
    this.#capabilities = reply.capabilities ?? {};
    await this.#rpc.sendNotification('initialized', {});
  }

  /** Tells it of the files that have changed. False where only a new server would see them as they are. */
  async catchUp(): Promise<boolean> {
    const changed = this.files.changes();
    if (changed.length === 0) return true;
    await this.#close();
    const changes = changed.map(({ path, type }) => ({ uri: uriOf(path), type }));
    await this.#rpc.sendNotification('workspace/didChangeWatchedFiles', { changes });
    if (!this.#wrapsTsserver) return true;
    // It goes by its own watches, which come late. It does look at a source file again once that is closed.
    if (changed.length > MAX_REOPENED || !changed.every(({ path }) => isSourceFor(this.#server, path))) return false;
    for (const { path } of changed) await this.show(path, '').then(() => this.#close());
    return true;
  }

  async show(path: string, text: string): Promise<{ uri: string }> {
    const uri = uriOf(path);
    if (this.#open?.path === path && this.#open.text === text) return { uri };
    const isOpen = this.#open?.path === path;
    if (!isOpen) await this.#close();
    const version = ++this.#version;
    this.#open = { path, text, version };
    const languageId = this.#server.ids[extname(path)];
    await (isOpen
      ? this.#rpc.sendNotification('textDocument/didChange', {
          textDocument: { uri, version },
          contentChanges: [{ text }],
        })
      : this.#rpc.sendNotification('textDocument/didOpen', { textDocument: { uri, version, languageId, text } }));
    return { uri };
  }

  async ask<Reply>(method: string, params: object): Promise<Reply | null> {
    for (let tries = 1; ; tries++) {
      while (this.#isLoading) await this.#nextNews();
      try {
        return await this.#rpc.sendRequest<Reply | null>(method, params);
      } catch (error) {
        if (tries >= MAX_TRIES || !TRY_AGAIN.includes((error as { code: number }).code)) throw error;
        await sleep(SETTLE_MS);
      }
    }
  }

  /** The errors that a file would have with this text. */
  async problems(path: string, text: string): Promise<Problem[]> {
    const textDocument = await this.show(path, text);
    if (this.#capabilities.diagnosticProvider)
      return problemsIn((await this.ask<{ items?: unknown }>('textDocument/diagnostic', { textDocument }))?.items);
    // It pushes nothing where a file stays free of errors, which cannot be told from being slow.
    if (this.#wrapsTsserver) {
      const kinds = ['syntacticDiagnosticsSync', 'semanticDiagnosticsSync'];
      const replies = kinds.map((kind) =>
        this.ask<{ body?: unknown }>('workspace/executeCommand', {
          command: TSSERVER,
          arguments: [kind, { file: textDocument.uri }],
        }),
      );
      return (await Promise.all(replies)).flatMap((reply) => tsserverProblemsIn(reply?.body));
    }
    while (!this.#open?.pushed) await this.#nextNews();
    await sleep(SETTLE_MS);
    return this.#open.pushed;
  }

  get #wrapsTsserver(): boolean {
    return this.#capabilities.executeCommandProvider?.commands?.includes(TSSERVER) ?? false;
  }

  async #close(): Promise<void> {
    const open = this.#open;
    this.#open = undefined;
    if (open) await this.#rpc.sendNotification('textDocument/didClose', { textDocument: { uri: uriOf(open.path) } });
  }

  async #nextNews(): Promise<void> {
    await once(this.#events, 'news', { signal: this.#ended.signal });
  }

  #hear(method: string, { uri, version, diagnostics, quiescent }: Record<string, unknown>): void {
    const open = this.#open;
    if (method === 'experimental/serverStatus') this.#isLoading = quiescent === false;
    // Without a version, it is the empty list that follows a close.
    if (method === 'textDocument/publishDiagnostics' && open && open.path === pathOf(uri) && version === open.version)
      open.pushed = problemsIn(diagnostics);
    this.#events.emit('news');
  }

  /** It gets its settings, and nothing else that it asks for: no edit is applied for it, and no command run. */
  #answer(method: string, params: unknown): unknown {
    if (method === 'workspace/applyEdit') return { applied: false };
    if (method !== 'workspace/configuration') return null;
    const pythonPath = ['.venv', 'venv'].map((name) => join(this.#root, name, 'bin/python')).find(existsSync);
    const { program, options = {} } = this.#server;
    const settings = (section?: string): unknown =>
      section === program ? options : section === 'python' ? { pythonPath } : {};
    return (params as { items: { section?: string }[] }).items.map(({ section }) => settings(section));
  }
}
