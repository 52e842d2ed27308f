import { hasTokenShape } from '../secrets/token-shapes.ts';

const ALWAYS = /^(?:PATH|HOME|USER|LOGNAME|TZ|LANG|LANGUAGE|LC_[A-Z]+)$/;

/** Variables that say where a toolchain lies or how it behaves. None is meant to hold a credential. */
const TOOLCHAIN = new RegExp(
  `^(?:${[
    'NODE_ENV|NODE_PATH|NVM_DIR|NVM_BIN|PNPM_HOME|VOLTA_HOME|COREPACK_HOME|FNM_DIR|YARN_CACHE_FOLDER|npm_config_cache',
    'XDG_CACHE_HOME|XDG_DATA_HOME|ASDF_DIR|ASDF_DATA_DIR|MISE_DATA_DIR|SDKMAN_DIR|RBENV_ROOT|RBENV_VERSION',
    'CONDA_EXE|PIPX_HOME|UV_TOOL_DIR|UV_PYTHON_INSTALL_DIR',
    'PYENV_ROOT|PYENV_VERSION|VIRTUAL_ENV|CONDA_PREFIX|CONDA_DEFAULT_ENV|PYTHONPATH|PIP_CACHE_DIR|UV_CACHE_DIR',
    'CARGO_HOME|RUSTUP_HOME|RUSTUP_TOOLCHAIN|RUSTFLAGS',
    'GOROOT|GOPATH|GOMODCACHE|GOCACHE|GOFLAGS|GOTOOLCHAIN|CGO_ENABLED',
    'JAVA_HOME|M2_HOME|MAVEN_HOME|GRADLE_HOME|GRADLE_USER_HOME',
    'CC|CXX|CFLAGS|CXXFLAGS|LDFLAGS|LD_LIBRARY_PATH|PKG_CONFIG_PATH',
    'SSL_CERT_FILE|SSL_CERT_DIR|NODE_EXTRA_CA_CERTS|REQUESTS_CA_BUNDLE|CURL_CA_BUNDLE|PIP_CERT|GIT_SSL_CAINFO',
    'GIT_(?:AUTHOR|COMMITTER)_(?:NAME|EMAIL)',
  ].join('|')})$`,
);

/** Nobody is there to page through output, close an editor or type a password. */
const UNATTENDED = {
  TERM: 'dumb',
  NO_COLOR: '1',
  PAGER: 'cat',
  GIT_PAGER: 'cat',
  EDITOR: 'true',
  GIT_EDITOR: 'true',
  GIT_TERMINAL_PROMPT: '0',
  // Otherwise `git status` rewrites the index, and a look at the project would count as a change to it.
  GIT_OPTIONAL_LOCKS: '0',
  // Python trusts bytecode whose source has the same size and second, which a quick one-character edit has.
  PYTHONDONTWRITEBYTECODE: '1',
  npm_config_update_notifier: 'false',
};

/** The environment of a command: built from nothing, so that no credential can be in it unless it was named. */
export function commandEnvironment(
  env: NodeJS.ProcessEnv,
  passEnv: readonly string[],
  tmp: string,
): Record<string, string> {
  const result: Record<string, string> = { PATH: '/usr/local/bin:/usr/bin:/bin', ...UNATTENDED, TMPDIR: tmp };
  for (const name of Object.keys(env)) {
    const named = passEnv.includes(name);
    if (!named && !ALWAYS.test(name) && !TOOLCHAIN.test(name)) continue;
    const value = env[name] ?? '';
    if (named || !hasTokenShape(value)) result[name] = value;
  }
  return result;
}
