/* publish/visit.h: taking a candidate to one kind of machine. Private to this folder. */
#pragma once

#include "prove/prove.h"

/* Runs the GPU checks of @artifact, a build of @target, where @test says, or with NULL on the test
 * engine. With a @test, @visit has one machine. Always returns an outcome. */
ImgOutcome *img_visit(ImgHosts *hosts, ImgTask *task, const ImgTarget *target,
                      const ImgArtifact *artifact, const ImgVisit *visit,
                      const ImgMachineTest *test);
