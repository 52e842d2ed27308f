import * as z from 'zod/mini';

export const PERMISSION_MODES = ['auto-approve', 'ask', 'deny'] as const;
export const PROFILES = ['standard', 'strict'] as const;
export const MCP_TRANSPORTS = ['stdio', 'sse', 'streamable-http'] as const;
/** The file in the home folder that `mcp enable` and `mcp disable` write. */
export const MCP_SWITCHES = 'mcp-switches.json';
export const PROVIDER_TYPES = ['embedded', 'ollama', 'openai_compat', 'openai', 'anthropic', 'foundry_local'] as const;

/** Every key may be left out, and no other key is allowed. */
function section<Shape extends z.core.$ZodLooseShape>(shape: Shape) {
  return z.partial(z.strictObject(shape));
}

const text = z.string();
const texts = z.array(text);
/** A whole URL would match no connection, and nothing would say why. */
const hosts = z.array(
  text.check(z.refine((host) => !host.includes('/'), 'Write host or host:port, with no scheme and no path.')),
);
const flag = z.boolean();
const count = z.int().check(z.positive());
/** Timers overflow at about 24 days. */
const seconds = z.number().check(z.positive(), z.lte(2_000_000));
const mode = z.enum(PERMISSION_MODES);
const price = z.number().check(z.gte(0));

const provider = section({
  type: z.enum(PROVIDER_TYPES),
  base_url: text,
  model: text,
  api_key: text,
  context_window: z.int().check(z.gte(1024)),
  location: z.enum(['device', 'lan', 'remote']),
  headers: z.record(text, text),
  max_output_tokens: count,
  temperature: z.number().check(z.gte(0), z.lte(2)),
  tool_calls: z.enum(['native', 'text']),
  price: section({ input: price, cached_input: price, output: price }),
});

const hook = z.strictObject({
  when: z.enum(['before', 'after']),
  tools: z.optional(texts),
  command: texts.check(z.minLength(1)),
  timeout: z.optional(seconds),
});

const port = z.int().check(z.gte(0), z.lte(65535));
const mcpTransport = z.enum(MCP_TRANSPORTS);

export const mcpServer = section({
  type: mcpTransport,
  enabled: flag,
  timeout: z.number().check(z.positive(), z.lte(86_400)),
  command: text,
  args: texts,
  env: z.record(text.check(z.regex(/^[A-Za-z_]\w*$/)), text),
  hosts,
  folders: texts,
  write: flag,
  url: text,
  headers: z.record(text, text),
});

export const fileSchema = section({
  default_provider: text,
  fallback_providers: texts,
  providers: z.record(text, provider),
  agent: section({
    permission_mode: mode,
    permissions: z.record(text, mode),
    request_timeout: seconds,
    thinking_timeout: seconds,
    idle_timeout: seconds,
    max_retries: z.int().check(z.gte(0)),
    max_steps: count,
    max_tokens: count,
    max_time: seconds,
    loop_detection: section({
      repeat_threshold: z.int().check(z.gte(2)),
      tool_repeat_threshold: z.int().check(z.gte(2)),
      text_similarity_threshold: z.number().check(z.positive(), z.lte(1)),
      text_similarity_window: z.int().check(z.gte(2)),
    }),
  }),
  tools: section({
    allowed_dirs: texts,
    max_file_size: count,
    bash_timeout: seconds,
    test_timeout: seconds,
    actions: flag,
    delegate: flag,
    notes: flag,
  }),
  web: section({
    fetch: flag,
    timeout: seconds,
    search: section({ type: z.enum(['searxng', 'brave']), url: text, api_key: text }),
  }),
  hooks: z.record(text, hook),
  security: section({
    profile: z.enum(PROFILES),
    sandbox: z.enum(['auto', 'container']),
    sandbox_dir: text,
    allow_network: flag,
    allowed_hosts: hosts,
    pass_env: texts,
    allow_secrets: texts,
    blocked_commands: texts,
    device_only: flag,
  }),
  undo: section({ quota: count, copy_budget: count }),
  commands: z.record(text, texts.check(z.minLength(1))),
  mcp: section({ servers: z.record(text, mcpServer) }),
  mcp_serve: section({ transport: mcpTransport, enabled: flag, prefix: text, port, token: text, elicit: flag }),
  language_servers: section({ enabled: flag, wait: seconds }),
  server: section({ host: text, port, lan_token: text }),
  runtimes: section({ allow_task_submission: flag }),
});

/** What one file says. */
export type ConfigFile = z.infer<typeof fileSchema>;
export type ProviderEntry = z.infer<typeof provider>;
export type McpEntry = z.infer<typeof mcpServer>;
export type PermissionMode = (typeof PERMISSION_MODES)[number];
export type ProviderType = (typeof PROVIDER_TYPES)[number];

type Complete<T> = { [Key in keyof T]-?: string extends keyof NonNullable<T[Key]> ? T[Key] : Complete<T[Key]> };

/** The settings in force: every key has a value. */
export type Config = Complete<ConfigFile>;

const MB = 1024 * 1024;

export function defaultConfig(): Config {
  return {
    default_provider: '',
    fallback_providers: [],
    providers: {},
    agent: {
      permission_mode: 'auto-approve',
      permissions: {},
      request_timeout: 2400,
      thinking_timeout: 600,
      idle_timeout: 300,
      max_retries: 5,
      max_steps: 20_000,
      max_tokens: 1_000_000_000,
      max_time: 86_400,
      loop_detection: {
        repeat_threshold: 6,
        tool_repeat_threshold: 8,
        text_similarity_threshold: 0.65,
        text_similarity_window: 4,
      },
    },
    tools: {
      allowed_dirs: [],
      max_file_size: 10 * MB,
      bash_timeout: 30,
      test_timeout: 600,
      actions: false,
      delegate: false,
      notes: false,
    },
    web: { fetch: false, timeout: 30, search: { type: 'searxng', url: '', api_key: '' } },
    hooks: {},
    security: {
      profile: 'standard',
      sandbox: 'auto',
      sandbox_dir: '',
      allow_network: false,
      allowed_hosts: [],
      pass_env: [],
      allow_secrets: [],
      blocked_commands: [],
      device_only: false,
    },
    undo: { quota: 4096 * MB, copy_budget: 512 * MB },
    commands: {},
    mcp: { servers: {} },
    mcp_serve: { transport: 'stdio', enabled: false, prefix: '', port: 8766, token: '', elicit: true },
    language_servers: { enabled: true, wait: 5 },
    server: { host: '127.0.0.1', port: 8765, lan_token: '' },
    runtimes: { allow_task_submission: false },
  };
}
