#include "evidence/provenance.h"

#include "core/digest.h"
#include "core/text.h"

#define WORKSPACE "workspace"

static json_t *write_dependencies(const ImgProvenance *provenance)
{
    json_t *all = json_array();
    if (img_text_or(provenance->commit, NULL))
        json_array_append_new(all, json_pack("{ss s{ss}}", "name", WORKSPACE, "digest", "gitCommit",
                                             provenance->commit));
    img_map_each (provenance->images, image) {
        if (img_digest_is_valid(image->text))
            json_array_append_new(all, json_pack("{ss+ s{ss}}", "uri", "docker://", image->key,
                                                 "digest", "sha256", img_digest_hex(image->text)));
    }
    return all;
}

static json_t *write_release(const ImgProvenance *provenance)
{
    if (!provenance->builder_version)
        return NULL;
    return json_pack("{ss ss*}", "imgctl", provenance->builder_version, "commit",
                     provenance->builder_commit);
}

json_t *img_provenance_write(const ImgProvenance *provenance)
{
    json_t *definition = json_pack("{ss s{ss ss*} s{ss so} so}", "buildType", "urn:imgctl:build:v1",
                                   "externalParameters", "name", provenance->name, "platform",
                                   provenance->platform, "internalParameters", "key",
                                   provenance->key, "inputs", img_json_from_map(provenance->inputs),
                                   "resolvedDependencies", write_dependencies(provenance));
    return json_pack("{so s{s{ss so*} s{ss ss*}}}", "buildDefinition", definition, "runDetails",
                     "builder", "id", "urn:imgctl:builder", "version", write_release(provenance),
                     "metadata", "invocationId", provenance->build, "startedOn",
                     provenance->started);
}

const char *img_provenance_commit(const json_t *document)
{
    const json_t *all = img_json_get(document, "buildDefinition", "resolvedDependencies");
    return img_json_text(img_json_find(all, "name", WORKSPACE), "digest", "gitCommit");
}
