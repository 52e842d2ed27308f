import { join } from 'node:path';

/** Where version managers and package managers keep things. Paths may hold `*` and one `{a,b}`. */
export interface KnownPlaces {
  /** Installed programs. */
  installed: string[];
  /** Caches that a build reads from. */
  buildCaches: string[];
  /** Caches that are of use only where they can be written to. */
  writtenCaches: string[];
  /** Folders in which a tool expects to create files. */
  workFolders: string[];
  /** Always hidden, where they lie in something that is shown. */
  credentials: string[];
  /** Hidden if they hold a credential. There can be hundreds, and each mask costs a mount. */
  suspect: string[];
  cargoHome: string;
  gradleHome: string;
  pnpmStore: string;
}

export function knownPlaces(env: NodeJS.ProcessEnv, userHome: string, isMac: boolean): KnownPlaces {
  const at = (variable: string, ...usual: string[]): string => env[variable] || join(...usual);
  const data = at('XDG_DATA_HOME', userHome, '.local/share');
  const cache = at('XDG_CACHE_HOME', userHome, '.cache');
  const systemCache = isMac ? join(userHome, 'Library/Caches') : cache;
  const nvm = at('NVM_DIR', userHome, '.nvm');
  const fnm = at('FNM_DIR', data, 'fnm');
  const volta = at('VOLTA_HOME', userHome, '.volta');
  const asdf = at('ASDF_DATA_DIR', userHome, '.asdf');
  const mise = at('MISE_DATA_DIR', data, 'mise');
  const pyenv = at('PYENV_ROOT', userHome, '.pyenv');
  const rbenv = at('RBENV_ROOT', userHome, '.rbenv');
  const sdkman = at('SDKMAN_DIR', userHome, '.sdkman');
  const pipx = at('PIPX_HOME', data, 'pipx');
  const uvTools = at('UV_TOOL_DIR', data, 'uv/tools');
  const uvCache = at('UV_CACHE_DIR', cache, 'uv');
  const pnpm = at('PNPM_HOME', isMac ? join(userHome, 'Library') : data, 'pnpm');
  const npm = at('npm_config_cache', userHome, '.npm');
  const cargoHome = at('CARGO_HOME', userHome, '.cargo');
  const goPath = at('GOPATH', userHome, 'go').split(':')[0] ?? '';
  const goModules = at('GOMODCACHE', goPath, 'pkg/mod');
  const gradleHome = at('GRADLE_USER_HOME', userHome, '.gradle');
  const pnpmStore = join(pnpm, 'store');
  return {
    installed: [
      `${nvm}/{versions,alias,nvm.sh,nvm-exec}`,
      `${fnm}/{node-versions,aliases}`,
      `${volta}/{bin,tools,layout.v3,layout.v4}`,
      `${asdf}/{bin,lib,shims,installs,plugins,version.txt}`,
      `${mise}/{installs,shims,plugins}`,
      pyenv,
      rbenv,
      `${sdkman}/candidates`,
      at('RUSTUP_HOME', userHome, '.rustup'),
      `${pipx}/{venvs,shared}`,
      `${userHome}/.local/pipx/{venvs,shared}`,
      uvTools,
      at('UV_PYTHON_INSTALL_DIR', data, 'uv/python'),
      `${pnpm}/{global,nodejs,.tools}`,
      `${cache}/pypoetry/virtualenvs`,
      `${userHome}/{.local/lib,.tool-versions,.python-version,.nvmrc,.m2/toolchains.xml}`,
    ],
    buildCaches: [
      at('COREPACK_HOME', cache, 'node/corepack'),
      `${userHome}/.yarn/berry/{cache,metadata}`,
      `${cargoHome}/{registry,git}`,
      goModules,
      `${userHome}/.m2/{repository,wrapper}`,
      `${gradleHome}/jdks`,
    ],
    writtenCaches: [
      `${npm}/{_cacache,_npx}`,
      pnpmStore,
      `${systemCache}/pnpm`,
      at('YARN_CACHE_FOLDER', systemCache, isMac ? 'Yarn' : 'yarn'),
      ...(process.getuid?.() === 0 ? ['/usr/local/share/.cache/yarn'] : []),
      at('PIP_CACHE_DIR', systemCache, 'pip'),
      uvCache,
      at('GOCACHE', systemCache, 'go-build'),
      `${gradleHome}/{caches,wrapper}`,
    ],
    workFolders: [cache, cargoHome, gradleHome, goPath, npm, volta],
    credentials: [
      `${cargoHome}/{credentials,credentials.toml}`,
      `${gradleHome}/{gradle.properties,init.gradle,init.d}`,
      `${goModules}/cache/vcs`,
      `${nvm}/versions/node/*/etc/npmrc`,
      `${fnm}/node-versions/*/installation/etc/npmrc`,
      `${pyenv}/versions/*/pip.conf`,
      '/etc/environment',
    ],
    suspect: [
      `${cargoHome}/{config,config.toml}`,
      `${cargoHome}/git/db/*/{config,FETCH_HEAD}`,
      `${cargoHome}/git/checkouts/*/*/.git/config`,
      `${cargoHome}/registry/index/*/.git/{config,FETCH_HEAD}`,
      `${uvCache}/git-v0/db/*/.git/{config,FETCH_HEAD}`,
      `${uvCache}/git-v0/checkouts/*/*/.git/config`,
      `${uvTools}/*/uv-receipt.toml`,
      `${pipx}/venvs/*/pipx_metadata.json`,
      ...[pyenv, rbenv].map((top) => `${top}/.git/config`),
      ...[pyenv, rbenv, asdf, mise].map((top) => `${top}/plugins/*/.git/config`),
      ...[asdf, mise].map((top) => `${top}/installs/*/*/{etc/npmrc,pip.conf,conf/settings.xml}`),
      `${sdkman}/candidates/maven/*/conf/settings.xml`,
      '/etc/{npmrc,pip.conf,gitconfig,maven/settings.xml,uv/uv.toml,conda/.condarc}',
      '/usr/{etc,local/etc}/npmrc',
    ],
    cargoHome,
    gradleHome,
    pnpmStore,
  };
}
