#include "importers/xmp.h"

#include "importers/failure.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

char *xmp_sidecar_path(const stipple_photo *photo, const char *folder, bool by_stem)
{
    char *original = stipple_path_bytes(photo->path), *path = NULL;
    if (!original)
        return NULL;
    char *dot = strrchr(original, '.');
    if (by_stem && dot && !strchr(dot, '/'))
        *dot = '\0';
    if (asprintf(&path, "%s%s.xmp", folder ? folder : "", original) < 0)
        path = NULL;
    free(original);
    return path;
}

static void write_escaped(FILE *stream, const char *text)
{
    for (; *text; text++)
        if (strchr("&<>", *text))
            fprintf(stream, "&#%d;", *text);
        else
            fputc((unsigned char)*text < ' ' ? ' ' : *text, stream);
}

static void write_packet(FILE *stream, const stipple_photo *photo)
{
    fputs("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
          "<x:xmpmeta xmlns:x=\"adobe:ns:meta/\">\n"
          " <rdf:RDF xmlns:rdf=\"http://www.w3.org/1999/02/22-rdf-syntax-ns#\">\n"
          "  <rdf:Description rdf:about=\"\" xmlns:dc=\"http://purl.org/dc/elements/1.1/\">\n"
          "   <dc:subject>\n"
          "    <rdf:Bag>\n",
          stream);
    for (size_t i = 0; i < photo->label_count; i++) {
        fputs("     <rdf:li>", stream);
        write_escaped(stream, photo->labels[i]);
        fputs("</rdf:li>\n", stream);
    }
    fputs("    </rdf:Bag>\n   </dc:subject>\n  </rdf:Description>\n </rdf:RDF>\n</x:xmpmeta>\n", stream);
}

/* A folder that cannot be made shows when its file is opened. */
static stipple_status make_folders_of(const char *path, stipple_error *error)
{
    char *folder = strdup(path);
    if (!folder)
        return REFUSE_NO_MEMORY(error);
    for (char *slash = folder; (slash = strchr(slash + 1, '/')); *slash = '/') {
        *slash = '\0';
        mkdir(folder, 0777);
    }
    free(folder);
    return STIPPLE_OK;
}

stipple_status xmp_write_sidecar(stipple_catalogue *catalogue, const char *path, const stipple_photo *photo,
                                 stipple_error *error)
{
    stipple_output *output;
    if (stipple_output_open(catalogue, path, STIPPLE_REPLACE_NOTHING, &output, error) != STIPPLE_OK) {
        REQUIRE(make_folders_of(path, error));
        REQUIRE(stipple_output_open(catalogue, path, STIPPLE_REPLACE_NOTHING, &output, error));
    }
    write_packet(stipple_output_stream(output), photo);
    return stipple_output_close(&output, 1, STIPPLE_OK, error);
}
