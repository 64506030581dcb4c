package main

import (
	"encoding/json"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/partial"
	"github.com/google/go-containerregistry/pkg/v1/static"
	"github.com/google/go-containerregistry/pkg/v1/types"
)

// artifact is one file and a configuration, stored as an image is. It is a [partial.CompressedImageCore].
type artifact struct {
	config     []byte
	configType types.MediaType
	file       v1.Layer
}

func (a artifact) MediaType() (types.MediaType, error) { return types.OCIManifestSchema1, nil }
func (a artifact) RawConfigFile() ([]byte, error)      { return a.config, nil }

func (a artifact) LayerByDigest(v1.Hash) (partial.CompressedLayer, error) { return a.file, nil }

func (a artifact) RawManifest() ([]byte, error) {
	config, err := partial.Descriptor(static.NewLayer(a.config, a.configType))
	if err != nil {
		return nil, err
	}
	file, err := partial.Descriptor(a.file)
	if err != nil {
		return nil, err
	}
	return json.Marshal(v1.Manifest{SchemaVersion: 2, MediaType: types.OCIManifestSchema1, Config: *config, Layers: []v1.Descriptor{*file}})
}
