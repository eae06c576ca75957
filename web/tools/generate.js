// Writes generated/ from the .proto files.
import { execFileSync } from 'node:child_process';
import { mkdirSync, readdirSync } from 'node:fs';

mkdirSync('generated', { recursive: true });
const protos = readdirSync('../proto').filter((name) => name.endsWith('.proto'));
execFileSync(
  'protoc',
  [
    '--plugin=protoc-gen-es=node_modules/.bin/protoc-gen-es',
    '--es_out=generated',
    '--es_opt=target=ts',
    '--proto_path=..',
    ...protos.map((name) => `proto/${name}`),
  ],
  { stdio: 'inherit' },
);
