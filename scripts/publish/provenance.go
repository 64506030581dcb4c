package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path"

	"github.com/google/go-containerregistry/pkg/v1/partial"
	"github.com/google/go-containerregistry/pkg/v1/static"
	"github.com/google/go-containerregistry/pkg/v1/types"
)

// attachSBOM has syft list a build's modules, and stores that under the tag where cosign looks for it. An SBOM has a
// time and a random name, so it stays outside the image's digest, and one that is there already is kept.
func (r release) attachSBOM(ctx context.Context, repository string, b build) error {
	tag := fmt.Sprintf("%s:%s-%s.sbom", repository, b.digest.Algorithm, b.digest.Hex)
	if found, err := r.registry.lookUp(ctx, tag); err != nil || found != nil {
		return err
	}
	syft := exec.CommandContext(ctx, "syft", "scan", "file:"+b.binary, "--output=spdx-json",
		"--source-name="+path.Base(repository), "--source-version="+r.version)
	syft.Env = append(os.Environ(), "SYFT_CHECK_FOR_APP_UPDATE=false")
	document, err := r.output(syft)
	if err != nil {
		return err
	}
	sbom, err := partial.CompressedToImage(artifact{config: []byte("{}"), configType: types.OCIConfigJSON, file: static.NewLayer(document, "text/spdx+json")})
	if err != nil {
		return err
	}
	return r.registry.push(ctx, tag, sbom)
}

// sign has cosign sign each reference, and each architecture's image under it. It uses no transparency log, which
// would tell the world of a private release.
func (r release) sign(ctx context.Context, references []string) error {
	cosign := exec.CommandContext(ctx, "cosign", "sign", "--key="+r.key, "--recursive", "--yes",
		"--use-signing-config=false", "--tlog-upload=false", fmt.Sprint("--allow-http-registry=", r.registry.loopback))
	cosign.Args = append(cosign.Args, references...)
	cosign.Stdin = os.Stdin // for the key's password
	_, err := r.output(cosign)
	return err
}
